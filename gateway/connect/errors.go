package connect

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/result"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/session"
)

const (
	// maxStatusText keeps an error within the 8 KiB of trailers that clients take. They fetch the rest.
	maxStatusText = 1000
	// This many errors wait to be fetched. Spark's details are left out of any that is larger.
	maxDetails     = 256
	maxDetailBytes = 64 << 10

	stateNoSession = "08003"
	stateRejected  = "08004"
	stateForbidden = "42501"
	stateCanceled  = "HY008"

	// At SESSION_NOT_FOUND clients would send their statement again, and at SESSION_CHANGED PySpark
	// hides the message.
	sessionClosed = "INVALID_HANDLE.SESSION_CLOSED"
)

// Fields of FetchErrorDetailsRequest, its response, and the Error and SparkThrowable in that.
const (
	detailsErrorID     = 3
	detailsRoot        = 1
	detailsErrors      = 2
	errorClasses       = 1
	errorMessage       = 2
	errorThrowable     = 5
	throwableCondition = 1
	throwableState     = 4
)

var errNoSession = refuse(codes.FailedPrecondition, sessionClosed, "the session was closed, timed out, is on another gateway or is not yours: "+
	"stop it and build a new one. A statement that was under way has not been run again; if it changes data, check whether it took effect")

// failure is an error with what Spark Connect says of it beyond its message.
type failure struct {
	error
	code      codes.Code
	condition string
	thrown    message // Spark's own FetchErrorDetailsResponse
}

func (f failure) Unwrap() error { return f.error }

func refuse(code codes.Code, condition, format string, args ...any) error {
	return failure{error: fmt.Errorf(format, args...), code: code, condition: condition}
}

func malformed(format string, args ...any) error {
	return refuse(codes.InvalidArgument, "", format, args...)
}

// failureOf adds the engine's details to an operation's error, unless the gateway ended it first.
func failureOf(o *session.Operation, err error) error {
	if thrown := o.Replies().Failure; o.Status().State == session.Failed && thrown != nil {
		return failure{error: err, code: codes.Internal, thrown: thrown}
	}
	return err
}

// classify gives the gateway's own errors a code. Only that of a draining gateway is one that clients retry.
func (c *call) classify(err error) (f failure, state string) {
	if known, ok := errors.AsType[*result.Error](err); ok {
		state = known.SQLState
	}
	if f, ok := errors.AsType[failure](err); ok {
		return f, state
	}
	f = failure{error: err, code: codes.Internal}
	_, elsewhere := errors.AsType[*session.Absent](err)
	switch {
	case elsewhere && c.client == nil:
		f.code = codes.Unavailable
	case state == stateForbidden, state == stateRejected && c.client == nil:
		f.code = codes.PermissionDenied
	case state == stateNoSession:
		f.code, f.condition = codes.FailedPrecondition, sessionClosed
	case state == stateCanceled:
		f.condition = "OPERATION_CANCELED"
	}
	return f, state
}

// report turns an error into the status from which a client makes its exception.
func (c *call) report(err error) error {
	if _, own := status.FromError(err); own {
		return err
	}
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return status.FromContextError(err).Err()
	}
	f, state := c.classify(err)
	text := strings.ToValidUTF8(f.Error(), "\uFFFD")
	if f.condition != "" {
		text = "[" + f.condition + "] " + text
	}
	chain := slices.Collect(f.thrown.each(detailsErrors))
	if len(chain) == 0 {
		throwable := message{}.withText(throwableState, state)
		chain = []message{message{}.withText(errorClasses, "org.apache.spark.SparkException").with(errorThrowable, throwable)}
	}
	classes := []string{}
	for class := range chain[0].each(errorClasses) {
		classes = append(classes, string(class))
	}
	if len(f.thrown) > maxDetailBytes {
		chain = []message{nil}
	}
	info := &errdetails.ErrorInfo{Domain: "org.apache.spark", Metadata: map[string]string{"errorId": rand.Text()}}
	if len(classes) > 0 {
		info.Reason = classes[0]
	}
	names, _ := json.Marshal(classes) // of strings
	condition := cmp.Or(f.condition, conditionOf(f.thrown))
	for name, value := range map[string]string{"classes": string(names), "sqlState": state, "errorClass": condition} {
		if value != "" {
			info.Metadata[name] = value
		}
	}

	// The gateway's message replaces Spark's, since it also names the layer at fault.
	chain[0] = slices.Clone(chain[0]).withText(errorMessage, text)
	whole := message{}.withNumber(detailsRoot, 0)
	for _, cause := range chain {
		whole = whole.with(detailsErrors, cause)
	}
	c.server.details.Add(key{c.key.user, info.Metadata["errorId"]}, whole)

	if len(text) > maxStatusText {
		text = strings.ToValidUTF8(text[:maxStatusText], "") + "..."
	}
	detailed, err := status.New(f.code, text).WithDetails(info)
	if err != nil {
		return status.Error(f.code, text)
	}
	return detailed.Err()
}

func conditionOf(thrown message) string {
	for root := range thrown.each(detailsErrors) {
		return root.get(errorThrowable).text(throwableCondition)
	}
	return ""
}

// details holds errors in full, under their user and id, until their clients fetch them.
type details struct{ *lru.Cache[key, message] }

func newDetails() details { return details{newCache[key, message](maxDetails)} }

// fetchErrorDetails needs no session, since the error may be that there is none.
func (c *call) fetchErrorDetails() error {
	k := key{c.key.user, c.request.text(detailsErrorID)}
	whole, _ := c.server.details.Peek(k)
	c.server.details.Remove(k)
	return c.reply(slices.Clone(whole))
}
