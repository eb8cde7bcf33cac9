package auth

import (
	"errors"

	"github.com/prometheus/client_golang/prometheus"
)

// outcome is how a login attempt ended.
type outcome string

const (
	accepted    outcome = "accepted"
	rejected    outcome = "rejected"    // the credential is wrong
	unavailable outcome = "unavailable" // a server that the check needs did not answer
	throttled   outcome = "throttled"   // not checked, after too many rejections
)

// outageError marks a failure that is not the client's doing, so it does not count against them.
type outageError struct{ error }

func outcomeOf(err error) outcome {
	_, outage := errors.AsType[outageError](err)
	switch {
	case err == nil:
		return accepted
	case errors.Is(err, errThrottled):
		return throttled
	case outage:
		return unavailable
	}
	return rejected
}

// newLoginCounter has no label for the user, since /metrics is served without a token.
func newLoginCounter() *prometheus.CounterVec {
	return prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "kitsune_logins_total", Help: "Login attempts of SQL clients.",
	}, []string{"credential", "outcome"})
}

// Metrics counts login attempts by the kind of credential and the outcome.
func (a *Authenticator) Metrics() prometheus.Collector { return a.logins }
