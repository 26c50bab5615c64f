package report

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
)

// flights holds the workloads whose moves are under way.
type flights map[string]bool

// note takes in a record, and reports whether it is news: a move's start or its end.
func (f flights) note(r move.Record) bool {
	name := r.Namespace + "/" + r.Name
	if !r.UnderWay() {
		delete(f, name)
		return true
	}
	known := f[name]
	f[name] = true
	return !known
}

// Log reports a cycle's progress as log lines.
type Log struct {
	cycle.NopObserver
	log     *zap.Logger
	flights flights
	waiting string
	// left is the count of a drain's workloads that was last logged.
	left int
}

// NewLog returns a cycle.Observer for output that no person is watching.
func NewLog(log *zap.Logger) *Log { return &Log{log: log, flights: flights{}} }

// Planned implements cycle.Observer.
func (l *Log) Planned(p *plan.Plan) {
	l.log.Debug("planned", zap.Int("moves", len(p.Moves)), zap.Int("blocked", len(p.Blocked)), zap.Strings("warnings", p.Warnings))
}

// Tainted implements cycle.Observer.
func (l *Log) Tainted(change plan.TaintChange) {
	l.log.Info("soft taints changed", zap.String("node", change.Node), zap.Strings("add", change.Add), zap.Strings("remove", change.Remove))
}

// Moved implements cycle.Observer.
func (l *Log) Moved(r move.Record) {
	if !l.flights.note(r) {
		return
	}
	l.waiting = ""
	log := l.log.With(zap.String("action", string(r.Action)), zap.String("workload", r.Namespace+"/"+r.Name),
		zap.String("from", r.From), zap.String("to", r.To))
	if r.UnderWay() {
		log.Info("move under way", zap.String("goal", string(r.Goal)))
		return
	}
	level := zap.InfoLevel
	if r.Failed() {
		level = zap.WarnLevel
	}
	log.Log(level, "move ended", zap.String("result", string(r.Result)), zap.String("landed", r.Landed), zap.String("detail", r.Detail))
}

// Waiting implements cycle.Observer.
func (l *Log) Waiting(why string) {
	if why != l.waiting {
		l.log.Info("waiting", zap.String("why", why))
	}
	l.waiting = why
}

// Draining implements cycle.Observer.
func (l *Log) Draining(workloads int, timeLeft time.Duration) {
	if workloads != l.left {
		fields := []zap.Field{zap.Int("workloadsLeft", workloads)}
		if timeLeft > 0 {
			fields = append(fields, zap.Stringer("timeLeft", timeLeft))
		}
		l.log.Info("draining", fields...)
	}
	l.left = workloads
}

// Live reports a cycle's progress on a terminal: a line for each event, above a status line that it redraws.
type Live struct {
	cycle.NopObserver
	terminal io.Writer
	colour   bool
	flights  flights
	waiting  string
	// toDo counts the moves of the latest plan that have not started.
	toDo, done, frame int
	// timeLeft is a drain's, as of its latest plan.
	timeLeft time.Duration
}

// NewLive returns a cycle.Observer for a terminal. Close it before writing anything else there.
func NewLive(terminal io.Writer, colour bool) *Live {
	return &Live{terminal: terminal, colour: colour, flights: flights{}}
}

// Planned implements cycle.Observer.
func (l *Live) Planned(p *plan.Plan) {
	l.toDo = len(p.Moves)
	l.draw()
}

// Tainted implements cycle.Observer.
func (l *Live) Tainted(change plan.TaintChange) {
	l.draw(row{dim.of("~"), dim.ofFormat("%s %s", change.Node, strings.Join(taintEdits(change), " "))})
}

// Moved implements cycle.Observer.
func (l *Live) Moved(r move.Record) {
	if !l.flights.note(r) {
		l.draw()
		return
	}
	l.waiting = ""
	line := row{mark(cmp.Or(r.Result, underWay)), plain.ofFormat("%s %s/%s", r.Action, r.Namespace, r.Name), fromTo(r.From, r.To, r.Landed)}
	switch {
	case r.UnderWay():
		l.toDo = max(0, l.toDo-1)
	case r.Result == move.Succeeded:
		l.done++
	default:
		line = append(line, yellow.ofFormat("%s: %s", r.Result, r.Detail))
	}
	l.draw(line)
}

// Waiting implements cycle.Observer.
func (l *Live) Waiting(why string) {
	if why != l.waiting {
		l.draw(row{dim.of("waiting: " + why)})
	}
	l.waiting = why
}

// Draining implements cycle.Observer.
func (l *Live) Draining(_ int, timeLeft time.Duration) {
	l.timeLeft = timeLeft
	l.draw()
}

const eraseLine = "\r\x1b[K"

func (l *Live) draw(events ...row) {
	p := &page{colour: l.colour}
	p.grid("", events)
	spinner := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	l.frame = (l.frame + 1) % len(spinner)
	status := cyan.ofFormat("%c %d done, %d under way, %d to go", spinner[l.frame], l.done, len(l.flights), l.toDo)
	if l.timeLeft > 0 {
		status = cyan.ofFormat("%s, about %s left", status.text, l.timeLeft)
	}
	_, _ = fmt.Fprint(l.terminal, eraseLine, p.String(), status.render(l.colour))
}

// Close removes the status line.
func (l *Live) Close() { _, _ = fmt.Fprint(l.terminal, eraseLine) }
