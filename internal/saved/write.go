package saved

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Write writes the file as JSON.
func (f *File) Write(w io.Writer) error {
	if err := json.NewEncoder(w).Encode(f); err != nil {
		return fmt.Errorf("write the snapshot: %w", err)
	}
	return nil
}

// Save writes the file whole or not at all, for its owner's eyes only.
func (f *File) Save(path string) error {
	if err := f.replace(path); err != nil {
		if fault, ok := errors.AsType[*fs.PathError](err); ok {
			err = fault.Err // it names the temporary file
		}
		return fmt.Errorf("write %s: %w", path, err)
	}
	return nil
}

func (f *File) replace(path string) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	// Renaming would put a file in the place of a device or a pipe.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return errors.New("it is not a regular file; name one, or give - for standard output")
	}
	temporary, err := os.CreateTemp(filepath.Dir(path), ".snapshot-*") // with mode 0600
	if err != nil {
		return err
	}
	if err = errors.Join(f.Write(temporary), temporary.Sync(), temporary.Close()); err == nil {
		err = os.Rename(temporary.Name(), path)
	}
	if err != nil {
		_ = os.Remove(temporary.Name()) // the first error says more
	}
	return err
}
