package live

import (
	"context"
	"fmt"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/virt-rebalancer/virt-rebalancer/internal/pause"
	"github.com/virt-rebalancer/virt-rebalancer/internal/redact"
)

// Paused returns the pause that holds in a running cluster, or nil.
func (s *Site) Paused(ctx context.Context) (*pause.Pause, error) { return s.api.Paused(ctx) }

// Paused returns the pause that holds in the session's running cluster, or nil.
func (s *Session) Paused(ctx context.Context) (*pause.Pause, error) { return s.site.Paused(ctx) }

// Pause stops all new balancing moves. A length of zero lasts until Resume. It replaces any earlier pause.
func (s *Site) Pause(ctx context.Context, reason string, length time.Duration) (*pause.Pause, error) {
	p := &pause.Pause{Reason: reason, By: s.user(ctx)}
	// The answer about the user has told the server's time.
	if p.Since = s.api.Now().Truncate(time.Second); length > 0 {
		p.Until = s.api.Now().Add(length + time.Second - 1).Truncate(time.Second)
	}
	return p, s.annotate(ctx, p)
}

// Resume lifts the pause, and returns it if one held.
func (s *Site) Resume(ctx context.Context) (*pause.Pause, error) {
	lifted, err := s.Paused(ctx)
	if err != nil {
		return nil, err
	}
	return lifted, s.annotate(ctx, nil)
}

// user returns "" if the server does not say. That must not keep anyone from pausing.
func (s *Site) user(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	review, err := s.api.Kube.AuthenticationV1().SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
	if err != nil {
		return ""
	}
	return review.Status.UserInfo.Username
}

func (s *Site) annotate(ctx context.Context, p *pause.Pause) error {
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	_, err := s.api.Kube.CoreV1().Namespaces().Patch(ctx, pause.Namespace, types.MergePatchType, pause.Patch(p), metav1.PatchOptions{})
	switch {
	case apierrors.IsForbidden(err):
		return fmt.Errorf("%w; to pause and resume takes the right to patch that Namespace, as in the ClusterRole virt-rebalancer-pauser", err)
	case err != nil:
		return fmt.Errorf("annotate the Namespace %s at %s: %w", pause.Namespace, s.api.Host, redact.Error(err))
	}
	return nil
}
