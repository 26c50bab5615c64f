# docker buildx build --platform linux/amd64,linux/arm64 --build-arg VERSION=v0.1.0 .
# The compiler runs natively and cross-compiles, so no emulation is needed.
# hack/image.sh does the same with buildah.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
ARG VERSION
RUN CGO_ENABLED=0 GOOS=linux GOARCH=$TARGETARCH go build -trimpath -tags timetzdata \
    -ldflags "-s -w -X main.version=$VERSION" -o /virt-rebalancer ./cmd/virt-rebalancer

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /virt-rebalancer /virt-rebalancer
COPY LICENSE /licenses/
# A number, so that the kubelet can tell that it is not root.
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["/virt-rebalancer"]
CMD ["run"]
