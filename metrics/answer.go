package metrics

import (
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/prometheus/common/model"
)

// answer is the outcome of one query.
type answer struct {
	series   []*series
	warnings []string
	err      error
}

// readAnswer decodes as the body arrives. Prometheus's own client would pass over it five times.
func readAnswer(resp *http.Response, want model.ValueType) answer {
	// Prometheus explains these two in the body.
	refused := resp.StatusCode == http.StatusBadRequest || resp.StatusCode == http.StatusUnprocessableEntity
	if resp.StatusCode != http.StatusOK && !refused {
		return answer{err: failureOf(resp)}
	}
	var body struct {
		Status string `json:"status"`
		refusal
		Data struct {
			Type   model.ValueType `json:"resultType"`
			Result result          `json:"result"`
		} `json:"data"`
		Warnings []string `json:"warnings"`
	}
	err := json.UnmarshalRead(resp.Body, &body, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	switch {
	case err != nil && !malformed(err):
		err = fmt.Errorf("its answer broke off (%w): check its log, and the limits of any proxy before it", err)
	case body.Type != "" || body.Status == "error":
		err = body.refusal
	case refused:
		err = fmt.Errorf("%w; check http:// against https:// too", errNotPrometheus)
	case err != nil || body.Data.Type == model.ValNone:
		err = errNotPrometheus
	case body.Data.Type != want:
		err = shapeError{body.Data.Type}
	default:
		return answer{series: body.Data.Result.series, warnings: body.Warnings}
	}
	return answer{err: err}
}

// failureOf prefers the store's own account of a time-out or a limit to the bare status, which may be a proxy's.
func failureOf(resp *http.Response) error {
	var own refusal
	if resp.StatusCode >= http.StatusInternalServerError || resp.StatusCode == http.StatusTooManyRequests {
		if err := json.UnmarshalRead(io.LimitReader(resp.Body, 1<<16), &own); err == nil && own.Type != "" && own.Message != "" {
			return own
		}
	}
	return statusError(resp.StatusCode)
}

// malformed tells a body that makes no sense from one that did not arrive.
func malformed(err error) bool {
	_, syntax := errors.AsType[*jsontext.SyntacticError](err)
	_, meaning := errors.AsType[*json.SemanticError](err)
	return syntax || meaning
}
