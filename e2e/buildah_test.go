package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/program"
)

// buildah runs that program with its storage in a temporary folder. It never pulls, and its
// containers share the machine's network, so they reach the sandbox on loopback.
type buildah struct {
	t    *testing.T
	path string
	env  []string
}

// newBuildah skips the test, or fails it where CI is set, unless this user can run containers.
func newBuildah(t *testing.T) buildah {
	t.Helper()
	path, err := program.Find("buildah")
	if err != nil {
		skipUnlessCI(t, "buildah is not installed: on Linux, install it with the system's package manager")
	}
	dir := t.TempDir()
	storage := fmt.Sprintf("[storage]\ndriver = \"vfs\"\ngraphroot = %[1]q\nrootless_storage_path = %[1]q\nrunroot = %[2]q\n", dir+"/storage", dir+"/run")
	writeFile(t, dir+"/storage.conf", storage, 0o600)
	b := buildah{t, path, []string{
		"PATH=" + filepath.Dir(path) + ":" + os.Getenv("PATH"), "HOME=" + dir, "TMPDIR=" + dir, "XDG_RUNTIME_DIR=" + dir,
		"CONTAINERS_STORAGE_CONF=" + dir + "/storage.conf", "BUILDAH_ISOLATION=chroot",
	}}
	if output, err := b.asRoot("chown", "65532:65532", t.TempDir()).CombinedOutput(); err != nil {
		skipUnlessCI(t, fmt.Sprintf("buildah needs root, or user namespaces and 65536 IDs in /etc/subuid and /etc/subgid: %v\n%s", err, output))
	}
	t.Cleanup(func() { outputOf(t, b.asRoot("rm", "-rf", dir+"/storage")) })
	return b
}

func skipUnlessCI(t *testing.T, reason string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("CI may not skip this test:\n%s", reason)
	}
	// The reason for a skip is printed only under -v.
	fmt.Fprintf(os.Stderr, "*** SKIPPED %s\n%s\n", t.Name(), reason)
	t.Skip(reason)
}

func (b buildah) command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Env = slices.Clone(b.env)
	return cmd
}

// asRoot returns a short command that has root's rights over containers and their files.
func (b buildah) asRoot(args ...string) *exec.Cmd {
	if os.Getuid() != 0 {
		args = append([]string{b.path, "unshare"}, args...)
	}
	return b.command(context.WithoutCancel(b.t.Context()), args[0], args[1:]...)
}

// do runs a subcommand, and returns standard output.
func (b buildah) do(args ...string) string {
	b.t.Helper()
	return outputOf(b.t, b.command(b.t.Context(), b.path, args...))
}

func outputOf(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, output, &stderr)
	}
	return strings.TrimSpace(string(output))
}

// writeFile also makes the folders. The umask does not narrow the file's mode.
func writeFile(t *testing.T, path, content string, mode os.FileMode) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(content), mode))
	must(t, os.Chmod(path, mode))
}

// goRelease returns the major and minor version that go.mod asks for.
func goRelease(t *testing.T) string {
	t.Helper()
	version := outputOf(t, exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.GoVersion}}"))
	return strings.Join(strings.Split(version, ".")[:2], ".")
}

var sharedLibrary = regexp.MustCompile(`(/\S+) \(0x`)

// makeGolangImage makes a stand-in for the Dockerfile's base: the machine's shell, and a CA bundle.
// It has go.mod's version as its tag, so a Dockerfile that names another fails.
func (b buildah) makeGolangImage(caBundle string) {
	b.t.Helper()
	root := b.t.TempDir()
	// ldd fails for a static shell, which needs no library.
	linked, _ := exec.CommandContext(b.t.Context(), "ldd", "/bin/sh").Output()
	paths := []string{"/bin/sh"}
	for _, match := range sharedLibrary.FindAllStringSubmatch(string(linked), -1) {
		paths = append(paths, match[1])
	}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		must(b.t, err)
		writeFile(b.t, root+path, string(data), 0o755)
	}
	writeFile(b.t, root+"/etc/ssl/certs/ca-certificates.crt", caBundle, 0o644)
	must(b.t, os.Mkdir(root+"/tmp", 0o755))

	base := b.do("from", "scratch")
	b.do("copy", base, root, "/")
	b.do("config", "--env", "PATH=/usr/local/go/bin:/bin", "--env", "GOTOOLCHAIN=local", "--env", "GOPROXY=off",
		"--env", "GOMODCACHE=/cache/mod", "--env", "GOCACHE=/cache/build", base)
	b.do("commit", "--rm", base, "golang:"+goRelease(b.t))
}

// machinesGo returns the volumes that give the stand-in this machine's toolchain and caches.
func machinesGo(t *testing.T) []string {
	t.Helper()
	// The build has no proxy, and the Dockerfile asks for more modules than the tests have needed.
	outputOf(t, exec.CommandContext(t.Context(), "go", "mod", "download"))
	var env struct{ GOROOT, GOMODCACHE, GOCACHE string }
	must(t, json.Unmarshal([]byte(outputOf(t, exec.CommandContext(t.Context(), "go", "env", "-json"))), &env))
	return []string{env.GOROOT + ":/usr/local/go:ro", env.GOMODCACHE + ":/cache/mod:ro", env.GOCACHE + ":/cache/build"}
}

// buildImage builds as a release does. With no architecture given, it builds for those of a release.
func (b buildah) buildImage(volumes []string, architectures ...string) {
	b.t.Helper()
	cmd := b.command(b.t.Context(), "../hack/image.sh", "--pull-never")
	for _, volume := range volumes {
		cmd.Args = append(cmd.Args, "--volume", volume)
	}
	var platforms []string
	for _, arch := range architectures {
		platforms = append(platforms, "linux/"+arch)
	}
	cmd.Env = append(cmd.Env, "VERSION=v"+releaseVersion, "REGISTRY="+releaseRegistry, "IMAGE_PLATFORMS="+strings.Join(platforms, " "))
	outputOf(b.t, cmd)
}

// container is an image, unpacked.
type container struct {
	buildah
	name, root string
	image      imageConfig
}

// imageConfig is part of an OCI image's configuration.
type imageConfig struct {
	Architecture string
	Config       struct {
		User         string
		Entrypoint   []string
		ExposedPorts map[string]struct{}
	}
}

func (b buildah) newContainer(image, arch string) container {
	b.t.Helper()
	c := container{buildah: b, name: b.do("from", "--pull-never", "--platform", "linux/"+arch, image)}
	c.root = outputOf(b.t, b.asRoot(b.path, "mount", c.name))
	var details struct{ OCIv1 imageConfig }
	must(b.t, json.Unmarshal([]byte(b.do("inspect", "--type", "container", c.name)), &details))
	c.image = details.OCIv1
	return c
}
