package metrics

import (
	"compress/gzip"
	"io"
	"net/http"
)

// do asks for a compressed answer, which the transport of Prometheus's config package never does.
func (c *Client) do(req *http.Request) (*http.Response, error) {
	req.Header.Set("Accept-Encoding", "gzip")
	resp, err := c.http.Do(req)
	if err == nil && resp.Header.Get("Content-Encoding") == "gzip" {
		resp.Body = &gzipBody{ReadCloser: resp.Body}
	}
	return resp, err
}

// gzipBody begins to unpack at the first Read, so that a bad body does not hide the status.
type gzipBody struct {
	io.ReadCloser
	unpacked *gzip.Reader
}

func (b *gzipBody) Read(p []byte) (n int, err error) {
	if b.unpacked == nil {
		if b.unpacked, err = gzip.NewReader(b.ReadCloser); err != nil {
			return 0, err
		}
	}
	return b.unpacked.Read(p)
}
