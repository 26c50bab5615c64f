package metrics

import (
	"encoding/json"
	"io"
	"math"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/prometheus/common/model"
)

func readMatrix(result string) answer {
	body := `{"status":"success","data":{"result":` + result + `,"resultType":"matrix"}}`
	return readAnswer(&http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(body))}, model.ValMatrix)
}

func TestRowsAreGroupedWhateverTheirSpelling(t *testing.T) {
	got := readMatrix(`[
		{"metric": {"__name__": "up", "a": "\u003cé\"", "b": "2", "virt_rebalancer_part": "cpu"}, "values": [ [ 1.5 , "1e3" ], [2,"NaN"] ]},
		{"values": [[1.5,"-Inf"]], "future": {"values": 1}, "metric": {"virt_rebalancer_part": "time", "b": "2", "a": "<é\""}},
		{"metric": {"a": "only histograms"}, "histograms": [[1, {"count": "1"}]]},
		{"metric": {}, "values": [[3,"0"]]}]`)
	want := answer{series: []*series{
		{labelSet{{Name: "a", Value: `<é"`}, {Name: "b", Value: "2"}}, []row{{cpuTime, []point{{1.5, 1000}, {2, math.NaN()}}}, {scrapedAt, []point{{1.5, math.Inf(-1)}}}}},
		{labelSet{}, []row{{"", []point{{3, 0}}}}},
	}}
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(answer{}, series{}, row{}, point{}), cmpopts.EquateNaNs()); diff != "" {
		t.Error(diff)
	}
}

func TestALabelThatIsNotUTF8SpoilsNothingElse(t *testing.T) {
	got := readMatrix(`[{"metric":{"a":"x` + "\xff" + `y"},"values":[[1,"2"]]}]`)
	if got.err != nil || len(got.series) != 1 || got.series[0].labels.get("a") != "x\ufffdy" {
		t.Errorf("got %+v", got)
	}
}

func TestAMalformedResultIsNoAnswer(t *testing.T) {
	for _, result := range []string{
		`[{"metric":{},"values":[[1,"many"]]}]`, `[{"metric":{},"values":[["1","2"]]}]`, `[{"metric":{},"values":[[1,2]]}]`,
		`[{"metric":{"a":1},"values":[[1,"2"]]}]`, `[{"metric":{},"values":[[1,"2"]`,
	} {
		if got := readMatrix(result); got.err == nil || got.series != nil {
			t.Errorf("%s gives %+v", result, got)
		}
	}
}

// Whatever Prometheus's own types make of a result, and would send, must read the same here.
func FuzzResult(f *testing.F) {
	f.Add(`[{"metric":{"a":"b"},"values":[[1.5,"2"],[3,"NaN"]]},{"metric":{"a":"c"},"values":[[1,"+Inf"]]}]`)
	f.Fuzz(func(t *testing.T, result string) {
		readMatrix(result)
		var matrix model.Matrix
		if json.Unmarshal([]byte(result), &matrix) != nil {
			return
		}
		want := 0
		for _, stream := range matrix {
			if stream != nil {
				want += len(stream.Values)
			}
		}
		sent, err := json.Marshal(matrix)
		if err != nil {
			return
		}
		got := readMatrix(string(sent))
		for _, s := range got.series {
			for _, r := range s.rows {
				want -= len(r.points)
			}
		}
		if got.err != nil || want != 0 {
			t.Errorf("%s: %d samples are missing: %v", sent, want, got.err)
		}
	})
}
