// Package input reads the files that users name, each kind under a size limit of its own.
package input

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/virt-rebalancer/virt-rebalancer/internal/manifest"
)

// ErrTooLarge is in the error for a file that is over its limit, or never ends.
var ErrTooLarge = errors.New("over the limit")

const (
	mebibyte  = 1 << 20
	chunkSize = mebibyte
)

// A Kind is a kind of file. Parsed YAML takes up to 150 times its size in memory, so JSON may have a higher limit.
type Kind struct {
	name              string
	maxBytes, maxJSON int64
}

// The limits are listed in docs/configuration.md.
var (
	// Config allows for twice what a ConfigMap can hold.
	Config   = Kind{"a config", 2 * mebibyte, 2 * mebibyte}
	Plan     = Kind{"a plan", 32 * mebibyte, 64 * mebibyte}
	Snapshot = Kind{"a snapshot", 512 * mebibyte, 2048 * mebibyte}
	// Kubeconfig allows for thousands of contexts with their certificates.
	Kubeconfig = Kind{"a kubeconfig", 32 * mebibyte, 32 * mebibyte}
	// Credential is a token, a header's value, a key or certificates. A system's CA bundle can reach 1 MiB.
	Credential = Kind{"a credential", 4 * mebibyte, 4 * mebibyte}
)

// Check is for files that a library will read whole. It refuses a large one and a device,
// and leaves a pipe or a missing file to that library.
func (k Kind) Check(paths ...string) error {
	for _, path := range paths {
		switch info, err := os.Stat(path); {
		case err != nil || path == os.DevNull:
		case info.Mode()&fs.ModeDevice != 0:
			return fmt.Errorf("%s: a device is not read as %s", path, k.name)
		case info.Size() > k.maxBytes:
			return k.tooLarge(path, k.maxBytes)
		}
	}
	return nil
}

// ReadFile is Read for a path.
func (k Kind) ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return k.Read(path, file)
}

// Read returns all of r, or an error that starts with name. A regular file that is too large is refused unread.
func (k Kind) Read(name string, r io.Reader) ([]byte, error) {
	buffered := bufio.NewReader(r)
	start, err := buffered.Peek(buffered.Size())
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, named(name, err)
	}
	limit := k.maxBytes
	if manifest.IsJSON(start) {
		limit = k.maxJSON
	}
	switch {
	case sizeOf(r) > limit:
		return nil, k.tooLarge(name, limit)
	case errors.Is(err, io.EOF): // A terminal reports the end only once.
		return bytes.Clone(start), nil
	}
	// Joining the chunks only at the end keeps a refusal from taking more memory than the limit.
	var chunks [][]byte
	for size := int64(0); size <= limit; {
		chunk := bytes.NewBuffer(make([]byte, 0, chunkSize+bytes.MinRead))
		n, err := io.CopyN(chunk, buffered, chunkSize)
		chunks, size = append(chunks, chunk.Bytes()), size+n
		switch {
		case errors.Is(err, io.EOF) && size <= limit:
			return bytes.Join(chunks, nil), nil
		case err != nil && !errors.Is(err, io.EOF):
			return nil, named(name, err)
		}
	}
	return nil, k.tooLarge(name, limit)
}

// sizeOf is 0 for a stream.
func sizeOf(r io.Reader) int64 {
	if file, ok := r.(fs.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return info.Size()
		}
	}
	return 0
}

func named(name string, err error) error {
	if fault, ok := errors.AsType[*fs.PathError](err); ok {
		err = fault.Err
	}
	return fmt.Errorf("%s: %w", name, err)
}

func (k Kind) tooLarge(name string, limit int64) error {
	err := fmt.Errorf("%s: the file is %w of %d MiB for %s", name, ErrTooLarge, limit/mebibyte, k.name)
	if limit < k.maxJSON {
		return fmt.Errorf("%w in YAML; as JSON it may have %d MiB", err, k.maxJSON/mebibyte)
	}
	return err
}
