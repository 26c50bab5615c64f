// Package file reads objects from the output of kubectl, or from a snapshot file.
package file

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/virt-rebalancer/virt-rebalancer/internal/input"
	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
	"github.com/virt-rebalancer/virt-rebalancer/internal/saved"
	"github.com/virt-rebalancer/virt-rebalancer/internal/source"
)

// ErrBadSnapshot is in every error that the files are to blame for.
var ErrBadSnapshot = errors.New("bad snapshot")

const stdinName = "standard input"

// maxFolderBytes bounds the files of a folder together.
const maxFolderBytes = 8 << 30

// Files reads the output of `kubectl get -o yaml` or `-o json`, or the snapshot command's file.
type Files struct {
	path string
	// content remembers its answer, since a stream can be read only once.
	content func() (*dump, error)
}

// NewFiles returns a source for a file, for the YAML and JSON files under a folder, or for stdin if path is "-".
func NewFiles(path string, stdin io.Reader) *Files {
	f := &Files{path: path}
	f.content = sync.OnceValues(func() (*dump, error) {
		var d dump
		return &d, f.read(&d, stdin)
	})
	return f
}

func (f *Files) await(ctx context.Context) (*dump, error) {
	// An interrupt cannot end a read from a terminal or a pipe, so it does not wait for one.
	done := make(chan struct{})
	go func() {
		defer close(done)
		_, _ = f.content() // asked again below
	}()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-done:
	}
	d, err := f.content()
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBadSnapshot, err)
	}
	return d, nil
}

// Saved returns the snapshot command's file, or nil if the files are kubectl's.
func (f *Files) Saved(ctx context.Context) (*saved.File, error) {
	d, err := f.await(ctx)
	if err != nil || len(d.snapshots) == 0 {
		return nil, err
	}
	return d.snapshots[0], nil
}

// Objects reads the files. A kind that they lack is empty, one that no plan
// uses is skipped, and of an object that appears twice the later counts.
func (f *Files) Objects(ctx context.Context) (objects object.Lists, warnings []string, err error) {
	d, err := f.await(ctx)
	if err != nil {
		return object.Lists{}, nil, err
	}
	if len(d.snapshots) > 0 {
		in := d.snapshots[0].Input()
		return in.Objects, in.Warnings, nil
	}
	objects = d.objects()
	if len(objects.Nodes) == 0 {
		return object.Lists{}, nil, fmt.Errorf("%w: %s: no nodes; save them with the rest: %s", ErrBadSnapshot, f.name(), dumpCommand())
	}
	return objects, slices.Concat(d.warnings, omissions(objects), source.Gaps(objects)), nil
}

func (f *Files) name() string {
	if f.path == "-" {
		return stdinName
	}
	return f.path
}

func (f *Files) read(into *dump, stdin io.Reader) error {
	if f.path == "-" {
		data, err := input.Snapshot.Read(stdinName, stdin)
		if err != nil {
			return err
		}
		return into.add(stdinName, data)
	}
	paths, err := filesAt(f.path)
	if err != nil {
		return err
	}
	for _, path := range paths {
		data, err := input.Snapshot.ReadFile(path)
		if err != nil {
			return err
		}
		if err := into.add(path, data); err != nil {
			return err
		}
	}
	return nil
}

// filesAt returns the path itself or, for a folder, the YAML and JSON files under it that are not hidden.
func filesAt(path string) ([]string, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, err
	}
	var paths []string
	err := fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		hidden := name != "." && strings.HasPrefix(entry.Name(), ".")
		if hidden && entry.IsDir() {
			return fs.SkipDir
		}
		if !hidden && !entry.IsDir() && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))) {
			paths = append(paths, filepath.Join(path, name))
		}
		return nil
	})
	if err == nil && len(paths) == 0 {
		err = fmt.Errorf("%s: the folder holds no .yaml, .yml or .json file", path)
	}
	if err == nil && totalSize(paths) > maxFolderBytes {
		err = fmt.Errorf("%s: the folder's files are %w of %d GiB in total", path, input.ErrTooLarge, maxFolderBytes>>30)
	}
	return paths, err
}

func totalSize(paths []string) (total int64) {
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil { // reading reports a fault
			total += info.Size()
		}
	}
	return total
}

// dumpCommand saves every kind that a snapshot needs.
func dumpCommand() string {
	var resources []string
	for _, k := range source.Kinds {
		if k.BuiltIn() || !k.Optional() { // kubectl fails on a kind that the server lacks
			resources = append(resources, k.Resource.Resource)
		}
	}
	return "kubectl get " + strings.Join(resources, ",") + " -A -o json"
}
