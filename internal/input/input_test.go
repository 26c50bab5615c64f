package input

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
)

func TestTheLimitIsExactForFilesAndStreams(t *testing.T) {
	kind := Kind{"a test", 1 * mebibyte, 2 * mebibyte}
	path := filepath.Join(t.TempDir(), "f")
	for _, tc := range []struct {
		start string
		size  int
		want  string
	}{
		{"", 0, ""},
		{"a:", 10, ""},
		{"a:", mebibyte, ""},
		{"a:", mebibyte + 1, ": the file is over the limit of 1 MiB for a test in YAML; as JSON it may have 2 MiB"},
		{`{"`, 2 * mebibyte, ""},
		{"\xff\xfe{\x00\"\x00", 2 * mebibyte, ""},
		{`{"`, 2*mebibyte + 1, ": the file is over the limit of 2 MiB for a test"},
	} {
		text := tc.start + strings.Repeat("x", tc.size-len(tc.start))
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		check := func(data []byte, err error) {
			if tc.want == "" && (err != nil || string(data) != text) || tc.want != "" && (!errors.Is(err, ErrTooLarge) || err.Error() != path+tc.want) {
				t.Errorf("%d bytes from %q: got %d and %v, want %q", tc.size, tc.start, len(data), err, tc.want)
			}
		}
		check(kind.ReadFile(path))
		check(kind.Read(path, strings.NewReader(text)))
	}
}

func TestAFailedReadIsNoShortFile(t *testing.T) {
	for _, size := range []int{10, 10_000} {
		r := io.MultiReader(strings.NewReader(strings.Repeat("x", size)), iotest.ErrReader(io.ErrClosedPipe))
		if _, err := Config.Read("f", r); !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("after %d bytes: got %v", size, err)
		}
	}
}

func TestCheckRefusesALargeFileUnread(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f")
	if err := os.WriteFile(path, make([]byte, 11), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := (Kind{"a test", 11, 11}).Check("", os.DevNull, path+"-missing", path); err != nil {
		t.Errorf("at the limit: got %v", err)
	}
	if err := (Kind{"a test", 10, 10}).Check(os.DevNull, path); !errors.Is(err, ErrTooLarge) {
		t.Errorf("over the limit: got %v", err)
	}
}
