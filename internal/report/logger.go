package report

import (
	"io"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/virt-rebalancer/virt-rebalancer/internal/redact"
)

// NewLogger returns a logger for people to read. On a terminal, each line takes the place of Live's status line.
func NewLogger(w io.Writer, terminal bool, level zapcore.LevelEnabler) *zap.Logger {
	layout := zap.NewDevelopmentEncoderConfig()
	layout.EncodeTime, layout.ConsoleSeparator = zapcore.RFC3339TimeEncoder, " "
	sink := logSink{Writer: w}
	if terminal {
		sink.prefix = eraseLine
	}
	return zap.New(zapcore.NewCore(zapcore.NewConsoleEncoder(layout), zapcore.Lock(zapcore.AddSync(sink)), level))
}

// logSink escapes log lines and masks their passwords, since client-go logs URLs, and what the API server sends, as they stand.
type logSink struct {
	io.Writer
	prefix string
}

func (s logSink) Write(line []byte) (int, error) {
	_, err := io.WriteString(s.Writer, s.prefix+EscapeLines(redact.Text(string(line)))+"\n")
	return len(line), err
}
