package policy

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

func TestAFingerprintCountsAllButTheValuesOfSecrets(t *testing.T) {
	build := func(jar, public, secret string, version int) Launch {
		var l Launch
		l.addJars(jar)
		l.addFile("site.xml", []byte(public))
		l.addSecretFile("jaas.conf", []byte("password="+secret), secret)
		l.setSecret("spark.key", secret+"2")
		l.addVersion(api.Ref{Kind: api.KindEnginePool, Name: "a"}, version)
		return l
	}
	base := build("a.jar", "x", "marker", 1)
	assert.Equal(t, base.Fingerprint(), build("a.jar", "x", "other", 1).Fingerprint())
	for _, changed := range []Launch{build("b.jar", "x", "marker", 1), build("a.jar", "y", "marker", 1), build("a.jar", "x", "marker", 2)} {
		assert.NotEqual(t, base.Fingerprint(), changed.Fingerprint())
	}
	assert.Equal(t, "(secret) and (secret)", base.Scrub("marker and marker2"))
}

func TestAListGainsOnlyWhatItLacks(t *testing.T) {
	l := Launch{Conf: map[string]string{"spark.sql.extensions": "a.A, b.B"}}
	l.addToList("spark.sql.extensions", "b.B", "c.C", "c.C")
	assert.Equal(t, "a.A,b.B,c.C", l.Conf["spark.sql.extensions"])
}
