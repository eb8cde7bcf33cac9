package policy

import (
	"fmt"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

// Code says what kind of thing was refused, so that no caller has to match on a message.
type Code string

// The kinds of refusal.
const (
	BadRequest           Code = "bad_request"
	ImpersonationRefused Code = "impersonation"
	NoPolicy             Code = "no_policy"
	Denied               Code = "denied"
	ProtocolRefused      Code = "protocol"
	SharingRefused       Code = "sharing"
	QueueRefused         Code = "queue"
	SettingRefused       Code = "setting"
	Misconfigured        Code = "misconfigured"
)

// Refusal is the error of every function in this package. Its message is meant for the client.
type Refusal struct {
	Code    Code
	Rule    api.Ref // the rule that refused; zero if the refusal is for want of one
	Message string
}

func (r *Refusal) Error() string { return r.Message }

func refuse(code Code, format string, args ...any) error {
	return refuseBy(api.Ref{}, code, format, args...)
}

func refuseBy(rule api.Ref, code Code, format string, args ...any) error {
	return &Refusal{Code: code, Rule: rule, Message: fmt.Sprintf(format, args...)}
}

// misconfigured is the refusal for sessions that reach a resource with errors, and nil without any.
func misconfigured(resource api.Ref, problems api.Problems) error {
	if err := problems.Err(); err != nil {
		return refuseBy(resource, Misconfigured, "an administrator must correct %v", err)
	}
	return nil
}
