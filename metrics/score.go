package metrics

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/virt-rebalancer/virt-rebalancer/internal/promapi"
)

// A custom query has ranges of its own, which a short window would add nothing to.
const longestVerbatimWindow = 5 * time.Minute

func scoreQuery(q request) string {
	if q.Window <= longestVerbatimWindow {
		return q.Score
	}
	// The line break ends any comment in the query.
	return fmt.Sprintf("avg_over_time((%s\n)[%s:%s])", q.Score, model.Duration(q.Window), model.Duration(q.step))
}

// score takes the highest of duplicate series, which errs towards not filling the node.
// The query is not rewritten, so the matchers are applied to its answer.
func (r *nodeReadings) score(query string, matchers promapi.Matchers) (*float64, error) {
	var scores []float64
	for _, s := range r.scores {
		selected, err := selects(matchers, s.labels, query)
		if err != nil {
			return nil, err
		}
		for _, row := range s.rows {
			if selected {
				scores = append(scores, row.points[0].value)
			}
		}
	}
	if len(scores) == 0 {
		return nil, errors.New("missing: no series of the custom query carries its name or address")
	}
	for _, score := range scores {
		if _, err := fraction("the custom query", score, 0); err != nil {
			return nil, err
		}
	}
	return new(slices.Max(scores)), nil
}

// selects fails on a series that has lost a matcher's label to a query that never looks at it.
func selects(matchers promapi.Matchers, labels labelSet, query string) (bool, error) {
	for _, m := range matchers {
		switch value := string(labels.get(model.LabelName(m.Label))); {
		case m.Matches(value):
		case value != "":
			return false, nil
		case !strings.Contains(query, m.Label):
			return false, fmt.Errorf("%w: the custom query drops the label %s, so its answer may mix clusters; "+
				"write %s into its selectors, or keep the label in its answer", errBlended, m.Label, matchers)
		}
	}
	return true, nil
}
