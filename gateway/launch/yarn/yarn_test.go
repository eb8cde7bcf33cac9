package yarn

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/engine"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/policy"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/spark"
)

func options(t *testing.T, resourceManagers ...string) Options {
	t.Helper()
	dir, conf := t.TempDir(), t.TempDir()
	keys := keytab.New()
	require.NoError(t, keys.AddEntry("kitsune/host", "EXAMPLE.COM", "pw", time.Now(), 1, etypeID.AES128_CTS_HMAC_SHA1_96))
	file, err := keys.Marshal()
	require.NoError(t, err)
	o := Options{
		Settings: Settings{
			HadoopConfDir: conf, ResourceManagers: resourceManagers, Principal: "kitsune/host@EXAMPLE.COM",
			Keytab: filepath.Join(dir, "keytab"), Krb5Conf: filepath.Join(dir, "krb5.conf"),
		},
		Deployment: "ours", Dir: dir, Log: slog.New(slog.DiscardHandler),
		Runtime: func(string) (spark.Runtime, error) { return spark.Runtime{SparkHome: dir}, nil },
	}
	for path, content := range map[string][]byte{o.Keytab: file, o.Krb5Conf: nil, filepath.Join(conf, "yarn-site.xml"): nil} {
		require.NoError(t, os.WriteFile(path, content, 0o600))
	}
	return o
}

func open(t *testing.T, o Options) *Launcher {
	t.Helper()
	l, err := Open(o)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, l.Close()) })
	return l
}

func TestBadSettingsSayWhatToChange(t *testing.T) {
	for want, change := range map[string]func(*Options){
		"set principal":                 func(o *Options) { o.Principal = "kitsune" },
		"has no key for other@":         func(o *Options) { o.Principal = "other@EXAMPLE.COM" },
		"is not a whole keytab":         func(o *Options) { o.Keytab = o.Krb5Conf },
		"holds yarn-site.xml":           func(o *Options) { o.HadoopConfDir = o.Dir },
		"list the web address":          func(o *Options) { o.ResourceManagers = nil },
		`"rm:8088" is not a URL`:        func(o *Options) { o.ResourceManagers = []string{"rm:8088"} },
		"proof_user must not be":        func(o *Options) { o.ProofUser = "kitsune" },
		"holds no PEM certificate":      func(o *Options) { o.CAFile = o.Krb5Conf },
		"one of the gateway's secrets,": func(o *Options) { require.NoError(t, os.Symlink(o.Keytab, filepath.Join(o.HadoopConfDir, "k"))) },
	} {
		o := options(t, "http://127.0.0.1")
		change(&o)
		_, err := Open(o)
		assert.ErrorContains(t, err, want)
	}
}

func TestANameThatHadoopWouldShortenIsRefused(t *testing.T) {
	l := open(t, options(t, "http://127.0.0.1"))
	for _, user := range []string{"hdfs@EXAMPLE.COM", "hdfs/x", "--verbose", "a b", "$(id)", "..", "a\n"} {
		assert.ErrorContains(t, l.Launch(t.Context(), engine.Spec{Launch: policy.Launch{RunAs: user}}), "no engine can run as", user)
		_, err := l.Tokens(t.Context(), policy.Launch{RunAs: user})
		assert.ErrorContains(t, err, "no engine can run as", user)
	}
	assert.NoError(t, checkUser("zoë.o_neil-2"))
}

func TestNoEngineRunsAsTheGateway(t *testing.T) {
	l := open(t, options(t, "http://127.0.0.1"))
	for user, want := range map[string]string{"": "set the cluster's proof_user", "kitsune": "the gateway's own user"} {
		assert.ErrorContains(t, l.Launch(t.Context(), engine.Spec{Launch: policy.Launch{RunAs: user}}), want)
		_, err := l.Tokens(t.Context(), policy.Launch{RunAs: user})
		assert.ErrorContains(t, err, want)
	}
}

func TestTagsFitYARNAndOursComeFirst(t *testing.T) {
	l := open(t, options(t, "http://127.0.0.1"))
	spec := engine.Spec{ID: "e1", Labels: map[string]string{"Team": "R&D, Köln", "kitsune:ours:e2": "", "long": strings.Repeat("x", 200)}}
	spec.Conf = map[string]string{"spark.yarn.tags": "a, b,c,d,e,f,g,h"}
	assert.Equal(t,
		[]string{"kitsune:ours", "kitsune:ours:e1", "team=r&d__k_ln", "long=" + strings.Repeat("x", 95), "a", "b", "c", "d", "e", "f"},
		strings.Split(l.tags(spec), ","))
}

// restAPI answers as a ResourceManager does, for the faults that a real one will not show on request.
type restAPI struct {
	standby atomic.Bool
	logins  atomic.Int32

	mu   sync.Mutex
	apps []application
}

func (rm *restAPI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Authorization") != "" {
		rm.logins.Add(1)
		http.SetCookie(w, &http.Cookie{Name: authCookie, Value: r.Host})
	} else if cookie, err := r.Cookie(authCookie); err != nil || cookie.Value != r.Host {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	if rm.standby.Load() {
		http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		return
	}
	rm.mu.Lock()
	defer rm.mu.Unlock()
	if r.Method == http.MethodPut {
		app := &rm.apps[slices.IndexFunc(rm.apps, func(a application) bool { return strings.Contains(r.URL.Path, a.ID) })]
		if app.User == "stranger" {
			http.Error(w, "Unauthorized attempt to kill appid "+app.ID, http.StatusForbidden)
			return
		}
		fmt.Fprintf(w, `{"state": %q}`, app.State) // the end comes a little later
		app.State = "KILLED"
		return
	}
	tag, states := r.FormValue("applicationTags"), r.FormValue("states")
	matching := slices.DeleteFunc(slices.Clone(rm.apps), func(a application) bool {
		return tag != "" && !slices.Contains(strings.Split(a.ApplicationTags, ","), tag) || states != "" && !a.in(states)
	})
	_ = json.NewEncoder(w).Encode(map[string]any{"apps": map[string]any{"app": matching}})
}

func serve(t *testing.T, apis ...*restAPI) *Launcher {
	t.Helper()
	o := options(t)
	o.CAFile = filepath.Join(o.Dir, "ca.pem")
	for _, api := range apis {
		server := httptest.NewTLSServer(api)
		t.Cleanup(server.Close)
		o.ResourceManagers = append(o.ResourceManagers, server.URL+"/")
		require.NoError(t, os.WriteFile(o.CAFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	}
	l := open(t, o)
	l.rm.negotiate = func(r *http.Request) error {
		r.Header.Set("Authorization", "Negotiate")
		return nil
	}
	return l
}

func tagged(id, engineID, state string, started int64) application {
	return application{ID: id, User: "alice", Queue: "root.q", State: state, StartedTime: started, ApplicationTags: "kitsune:ours,kitsune:ours:" + engineID}
}

func TestTheActiveResourceManagerIsFoundAndLoggedInToOnce(t *testing.T) {
	first, second := &restAPI{}, &restAPI{apps: []application{tagged("app_1", "e1", "RUNNING", 1), tagged("app_2", "e2", "KILLED", 2)}}
	first.standby.Store(true)
	l := serve(t, first, second)
	for range 3 {
		ids, err := l.List(t.Context())
		require.NoError(t, err)
		assert.Equal(t, []string{"e1"}, ids)
	}
	assert.EqualValues(t, 1, second.logins.Load())

	second.standby.Store(true)
	_, err := l.Status(t.Context(), "e1")
	assert.ErrorContains(t, err, "it is on standby", "an outage is not the engine's end")
}

func TestStatusIsThatOfTheLatestApplication(t *testing.T) {
	waiting := tagged("app_3", "e1", "ACCEPTED", 3)
	waiting.Diagnostics = "[Sat Jan 02 12:07:51 +0000 2027] Queue's AM resource\nlimit exceeded."
	l := serve(t, &restAPI{apps: []application{waiting, tagged("app_1", "e1", "FAILED", 1), tagged("app_2", "e2", "ACCEPTED", 2)}})
	status, err := l.Status(t.Context(), "e1")
	require.NoError(t, err)
	assert.Equal(t, engine.Status{Phase: engine.Waiting, Detail: "app_3 is waiting in queue root.q at position 2: Queue's AM resource limit exceeded."}, status)

	status, err = l.Status(t.Context(), "unknown")
	require.NoError(t, err)
	assert.Equal(t, engine.Ended, status.Phase)
}

func TestKillPassesOverACopiedTag(t *testing.T) {
	copied := tagged("app_1", "e1", "RUNNING", 1)
	copied.User = "stranger"
	api := &restAPI{apps: []application{copied, tagged("app_2", "e1", "RUNNING", 2), tagged("app_3", "e2", "RUNNING", 3)}}
	require.NoError(t, serve(t, api).Kill(t.Context(), "e1"))
	assert.Equal(t, []string{"RUNNING", "KILLED", "RUNNING"}, []string{api.apps[0].State, api.apps[1].State, api.apps[2].State})
}
