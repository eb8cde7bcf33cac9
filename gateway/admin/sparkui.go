package admin

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/admin/console"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/admin/token"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

const (
	sparkPath = "/spark/"

	passPurpose = "spark ui"
	passLife    = time.Hour
	// pageTimeout allows for the first page, for which the engine builds its UI.
	pageTimeout = 90 * time.Second
	// maxPages bounds the pages that are in memory at once.
	maxPages = 6
)

// pass stands for a token in the addresses of one engine's UI, where a frame can send no header. It
// is sealed, since that engine's pages can read it, and each use checks the token again.
type pass struct {
	Engine  string    `json:"engine"`
	Token   string    `json:"token"`
	Expires time.Time `json:"expires"`
}

type sparkUIInput struct {
	ID            string `path:"id"`
	Authorization string `header:"Authorization" hidden:"true"`
}

// The UI shows statements with their literals, so it takes the role that an engine's log does.
func (s *Server) serveSparkUI(mux *http.ServeMux) {
	serve(s, operation{
		route: "POST /v1/engines/{id}/ui", id: "open-spark-ui", role: api.RoleOperator,
		summary: "Get a path that serves an engine's Spark UI for an hour",
	}, s.openSparkUI)
	mux.Handle(sparkPath+"{pass}/", console.Sandbox(s.sparkPage))
}

func (s *Server) openSparkUI(_ context.Context, caller token.Caller, in *sparkUIInput) (*body[api.SparkUI], error) {
	if err := s.mayView(caller, in.ID); err != nil {
		return nil, err
	}
	p := pass{Engine: in.ID, Token: in.Authorization, Expires: time.Now().Add(passLife).UTC().Truncate(time.Second)}
	plain, err := json.Marshal(p)
	sealed := base64.RawURLEncoding.EncodeToString(s.backend.Keyring.Seal(passPurpose, plain))
	s.log.Info("opening a Spark UI on request", "engine", in.ID, "actor", caller.Name)
	return &body[api.SparkUI]{api.SparkUI{Path: sparkPath + sealed + "/", ExpiresAt: p.Expires}}, err
}

func (s *Server) mayView(caller token.Caller, id string) error {
	engines := s.backend.Engines.Engines()
	switch i := slices.IndexFunc(engines, func(e api.Engine) bool { return e.ID == id }); {
	case !caller.Role.Includes(api.RoleOperator):
		return api.Errorf(api.CodeForbidden, "%s has the role %s, and a Spark UI needs %s", caller.Name, caller.Role, api.RoleOperator)
	case i < 0:
		return api.Errorf(api.CodeNotFound, "engine %q is not running; a Spark history server shows those that have stopped", id)
	case engines[i].ApplicationID == "":
		return api.Errorf(api.CodeNotFound, "engine %s is still %s, and has no UI yet", id, engines[i].State)
	default:
		return owns(caller.Scope, engines[i].Pool)
	}
}

// admit returns the engine that a request's pass opens.
func (s *Server) admit(r *http.Request) (engine string, err error) {
	var p pass
	sealed, _ := base64.RawURLEncoding.DecodeString(r.PathValue("pass"))
	plain, err := s.backend.Keyring.Unseal(passPurpose, sealed)
	if err != nil || json.Unmarshal(plain, &p) != nil || time.Now().After(p.Expires) {
		return "", api.Errorf(api.CodeUnauthenticated, "this address has expired or is not valid: open the Spark UI from the console again")
	}
	caller, err := s.authenticate(r, p.Token)
	if err != nil {
		return "", err
	}
	return p.Engine, s.mayView(caller, p.Engine)
}

func (s *Server) sparkPage(w http.ResponseWriter, r *http.Request) {
	engine, err := s.admit(r)
	if err != nil {
		e := s.refuse(r, "spark-ui", err)
		http.Error(w, e.Detail, e.Status)
		return
	}
	ctx, cancel := context.WithTimeout(r.Context(), pageTimeout)
	defer cancel()
	var page *http.Response
	if err = s.pages.Acquire(ctx, 1); err == nil {
		defer s.pages.Release(1)
		target := &url.URL{Path: strings.TrimPrefix(r.URL.Path, sparkPath+r.PathValue("pass")), RawQuery: r.URL.RawQuery}
		page, err = s.backend.Engines.Page(ctx, engine, target)
	}
	if err != nil {
		http.Error(w, "The Spark UI is not available: "+err.Error(), http.StatusBadGateway)
		return
	}
	defer page.Body.Close()
	console.Relay(w, page)
}
