package sim

import (
	"cmp"
	"slices"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/reading"
)

// keptPast spares the model from averaging three days in every cycle.
type keptPast struct {
	answer *reading.Past
	// cores holds each VM's steps up to the answer's end. It is only appended to, since earlier answers share it.
	cores map[*workload][]float32
}

// past answers as the reader of a real Prometheus does: in whole steps, and only for VMs that were ever busy.
func (m *monitoring) past() *reading.Past {
	end := m.clock.time().Add(-m.config.Lag.Duration).Truncate(reading.PastStep)
	if m.kept.answer != nil && m.kept.answer.End.Equal(end) {
		return m.kept.answer
	}
	from := end.Add(-time.Duration(reading.PastSteps) * reading.PastStep)
	if m.kept.answer == nil {
		m.kept.cores = map[*workload][]float32{}
	} else {
		from = m.kept.answer.End
	}
	answer, noticeable := &reading.Past{End: end}, m.noticeableCores()
	for _, wl := range m.store.workloads {
		if wl.vm == nil {
			continue
		}
		cores := m.kept.cores[wl]
		for at := from.Sub(epoch); at < end.Sub(epoch); at += reading.PastStep {
			if at >= 0 || !m.config.NoHistory {
				cores = append(cores, float32(wl.busy.mean(span{at, at + reading.PastStep})))
			}
		}
		cores = cores[max(0, len(cores)-reading.PastSteps):]
		if m.kept.cores[wl] = cores; len(cores) > 0 && slices.Max(cores) >= noticeable {
			answer.VMs = append(answer.VMs, reading.VMPast{Namespace: wl.Namespace, Name: wl.name, Cores: slices.Clip(cores)})
		}
	}
	slices.SortFunc(answer.VMs, func(a, b reading.VMPast) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	m.kept.answer = answer
	return answer
}

func (m *monitoring) noticeableCores() float32 {
	hosts := slices.SortedFunc(slices.Values(m.store.hosts), func(a, b *host) int { return cmp.Compare(a.Cores, b.Cores) })
	return float32(min(1, hosts[len(hosts)/2].Cores/32))
}
