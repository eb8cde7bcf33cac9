package yarn

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/tlsfiles"
)

const (
	requestTimeout = 15 * time.Second
	maxReply       = 64 << 20
	authCookie     = "hadoop.auth"
)

var (
	errNotFound  = errors.New("the ResourceManager does not know it")
	errForbidden = errors.New("the ResourceManager does not allow it")
)

// application is what the ResourceManager reports of one.
type application struct {
	ID, User, Queue    string
	State, FinalStatus string
	Diagnostics        string
	StartedTime        int64
	ApplicationTags    string
}

const (
	waitingStates = "NEW,NEW_SAVING,SUBMITTED,ACCEPTED"
	liveStates    = waitingStates + ",RUNNING"
)

func (a application) in(states string) bool {
	return slices.Contains(strings.Split(states, ","), a.State)
}

// resourceManager is the REST API of whichever of a cluster's ResourceManagers is active.
type resourceManager struct {
	endpoints []*endpoint
	active    atomic.Int32 // the one that answered last
	client    *http.Client
	negotiate func(*http.Request) error
}

type endpoint struct {
	url    string
	cookie atomic.Pointer[http.Cookie] // a jar would confuse two on one host
}

func newResourceManager(s Settings, log *slog.Logger) (*resourceManager, error) {
	trust, err := tlsfiles.Client(s.CAFile, log)
	if err != nil {
		return nil, fmt.Errorf("ca_file: %w", err)
	}
	transport := &http.Transport{IdleConnTimeout: time.Minute, TLSClientConfig: trust("")}
	rm := &resourceManager{negotiate: s.negotiate, client: &http.Client{
		Transport: transport, Timeout: requestTimeout,
		// A standby redirects. Credentials go only to the addresses in the server's file.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	for _, address := range s.ResourceManagers {
		rm.endpoints = append(rm.endpoints, &endpoint{url: strings.TrimSuffix(address, "/")})
	}
	return rm, nil
}

func (rm *resourceManager) application(ctx context.Context, id string) (application, error) {
	var reply struct{ App application }
	err := rm.call(ctx, http.MethodGet, "/apps/"+url.PathEscape(id), "", &reply)
	return reply.App, err
}

// applications returns those that match, oldest first.
func (rm *resourceManager) applications(ctx context.Context, filter url.Values) ([]application, error) {
	var reply struct{ Apps struct{ App []application } }
	filter.Set("deSelects", "resourceRequests")
	err := rm.call(ctx, http.MethodGet, "/apps?"+filter.Encode(), "", &reply)
	slices.SortStableFunc(reply.Apps.App, func(a, b application) int { return int(a.StartedTime - b.StartedTime) })
	return reply.Apps.App, err
}

// kill asks for an application's end, and reports whether it has come.
func (rm *resourceManager) kill(ctx context.Context, id string) (bool, error) {
	var reply application
	err := rm.call(ctx, http.MethodPut, "/apps/"+url.PathEscape(id)+"/state", `{"state": "KILLED", "diagnostics": "Stopped by Kitsune."}`, &reply)
	return err == nil && !reply.in(liveStates), err
}

func (rm *resourceManager) call(ctx context.Context, method, path, body string, reply any) error {
	var failures []string
	first := int(rm.active.Load())
	for i := range rm.endpoints {
		at := (first + i) % len(rm.endpoints)
		err := rm.ask(ctx, rm.endpoints[at], method, path, body, reply)
		if err == nil || errors.Is(err, errNotFound) || errors.Is(err, errForbidden) {
			rm.active.Store(int32(at))
			return err
		}
		failures = append(failures, rm.endpoints[at].url+": "+err.Error())
		if ctx.Err() != nil {
			// One that hangs must not use up the next caller's time too.
			rm.active.Store(int32((at + 1) % len(rm.endpoints)))
			break
		}
	}
	return fmt.Errorf("no ResourceManager answered: %s", strings.Join(failures, "; "))
}

func (rm *resourceManager) ask(ctx context.Context, e *endpoint, method, path, body string, reply any) error {
	status, text, err := rm.send(ctx, e, method, path, body, false)
	if status == http.StatusUnauthorized {
		status, text, err = rm.send(ctx, e, method, path, body, true)
	}
	// A 403 or 404 without this is the web server's own, about the login or the address.
	var refusal struct{ RemoteException struct{ Message string } }
	_ = json.Unmarshal(text, &refusal)
	switch message := refusal.RemoteException.Message; {
	case err != nil:
		return err
	case status == http.StatusOK || status == http.StatusAccepted:
		if json.Unmarshal(text, reply) != nil {
			return errors.New("its answer is not JSON, as from a standby")
		}
		return nil
	case status == http.StatusNotFound && message != "":
		return errNotFound
	case status == http.StatusForbidden && strings.HasPrefix(string(text), "Unauthorized attempt"):
		return fmt.Errorf("%w: %.200s", errForbidden, text)
	case status == http.StatusTemporaryRedirect:
		return errors.New("it is on standby")
	default:
		return fmt.Errorf("%d %s %.200s", status, http.StatusText(status), message)
	}
}

func (rm *resourceManager) send(ctx context.Context, e *endpoint, method, path, body string, logIn bool) (int, []byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, e.url+"/ws/v1/cluster"+path, strings.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	request.Header.Set("Accept", "application/json")
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("X-Xsrf-Header", "kitsune") // for Hadoop's CSRF filter
	if logIn {
		if err := rm.negotiate(request); err != nil {
			return 0, nil, err
		}
	} else if cookie := e.cookie.Load(); cookie != nil {
		request.AddCookie(cookie)
	}
	response, err := rm.client.Do(request)
	if err != nil {
		return 0, nil, errors.Unwrap(err) // without the URL
	}
	defer response.Body.Close()
	for _, cookie := range response.Cookies() {
		if cookie.Name == authCookie && cookie.Value != "" {
			e.cookie.Store(cookie)
		}
	}
	text, err := io.ReadAll(io.LimitReader(response.Body, maxReply))
	return response.StatusCode, text, err
}
