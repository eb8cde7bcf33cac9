package api

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
)

// Code says what kind of failure an Error is. Codes are stable; messages are not.
type Code string

// The codes of the admin API.
const (
	CodeBadRequest      Code = "bad_request"
	CodeInvalid         Code = "invalid"
	CodeUnsupported     Code = "unsupported" // a path or attribute that this gateway does not know
	CodeUnauthenticated Code = "unauthenticated"
	CodeForbidden       Code = "forbidden"
	CodeNotFound        Code = "not_found" // the named object, never the path
	CodeExists          Code = "already_exists"
	CodeInUse           Code = "in_use"
	CodeStale           Code = "stale"
	CodeLimit           Code = "limit_reached"
	CodeLaunchFailed    Code = "launch_failed"
	CodeUnavailable     Code = "unavailable"
)

var statuses = map[Code]int{
	CodeBadRequest:      http.StatusBadRequest,
	CodeInvalid:         http.StatusUnprocessableEntity,
	CodeUnsupported:     http.StatusUnprocessableEntity,
	CodeUnauthenticated: http.StatusUnauthorized,
	CodeForbidden:       http.StatusForbidden,
	CodeNotFound:        http.StatusNotFound,
	CodeExists:          http.StatusConflict,
	CodeInUse:           http.StatusConflict,
	CodeStale:           http.StatusPreconditionFailed,
	CodeLimit:           http.StatusConflict,
	CodeLaunchFailed:    http.StatusFailedDependency,
	CodeUnavailable:     http.StatusServiceUnavailable,
}

// ErrorContentType marks a body as an Error. A proxy's error page does not carry it.
const ErrorContentType = "application/problem+json"

// Error is the body of every failure of the admin API.
type Error struct {
	Status   int      `json:"status" doc:"HTTP status."`
	Code     Code     `json:"code" doc:"Stable name for the kind of failure."`
	Detail   string   `json:"detail" doc:"What went wrong and what to do."`
	Problems Problems `json:"problems,omitzero" doc:"The attributes at fault."`
}

// Errorf makes an Error with the usual status of its code.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Status: statuses[code], Code: code, Detail: fmt.Sprintf(format, args...)}
}

// Refuse makes an Error of the errors among the problems. It is nil if there are none.
func (ps Problems) Refuse(code Code) error {
	const named = 10
	if ps = ps.Errors(); ps == nil {
		return nil
	}
	e := Errorf(code, "%s", strings.ReplaceAll(ps[:min(named, len(ps))].Err().Error(), "\n", "; "))
	if len(ps) > named {
		e.Detail += fmt.Sprintf("; and %d more", len(ps)-named)
	}
	e.Problems = ps
	return e
}

func (e *Error) Error() string { return e.Detail }

// GetStatus gives the server the HTTP status to answer with.
func (e *Error) GetStatus() int { return e.Status }

// ContentType gives the server the media type to answer with.
func (*Error) ContentType(string) string { return ErrorContentType }

// HasCode reports whether err is the gateway's own answer with that code.
func HasCode(err error, code Code) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Code == code
}
