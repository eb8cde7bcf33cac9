package hs2

import (
	"encoding/base64"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/hs2/rowset"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/tcli"
)

func TestOpenSessionAgreesOnAVersionAndAFetchSize(t *testing.T) {
	withSession(t, tcli.Protocol_V10, func(t *testing.T, p *peer) {
		assert.Contains(t, p.open(tcli.Protocol_V6-1, nil).Status.GetErrorMessage(), "protocol V5, and Kitsune needs V6")
		assert.Equal(t, tcli.Protocol_V7, p.open(tcli.Protocol_V7, nil).ServerProtocolVersion)

		newer := p.open(tcli.Protocol_V10+1, nil)
		assert.Equal(t, tcli.Protocol_V10, newer.ServerProtocolVersion)
		assert.Equal(t, map[string]string{fetchSizeKey: "10000"}, newer.Configuration)
		assert.Equal(t, "50", p.open(tcli.Protocol_V10, map[string]string{"set:hiveconf:" + fetchSizeKey: "50"}).Configuration[fetchSizeKey])
	})
}

func TestTheRequestNamesTheUserOnlyIfTheTransportDoesNot(t *testing.T) {
	withSession(t, tcli.Protocol_V10, func(t *testing.T, p *peer) {
		assert.Equal(t, "alice", p.user().InfoValue.GetStringValue())

		nosasl := p.connect("")
		nosasl.session = nosasl.open(tcli.Protocol_V10, nil).SessionHandle
		assert.Equal(t, "mallory", nosasl.user().InfoValue.GetStringValue())
		forged := call(nosasl, tcli.OpenSession, &tcli.OpenSessionReq{ClientProtocol: tcli.Protocol_V10, Username: new("a\nb")})
		assert.Contains(t, forged.Status.GetErrorMessage(), "control characters")
	})
}

func TestInfoNeedsNoEngineButALiveSession(t *testing.T) {
	withSession(t, tcli.Protocol_V10, func(t *testing.T, p *peer) {
		info := func(kind tcli.InfoType) *tcli.GetInfoResp {
			return call(p, tcli.GetInfo, &tcli.GetInfoReq{SessionHandle: p.session, InfoType: kind})
		}
		assert.EqualValues(t, 128, info(tcli.InfoType_MAX_TABLE_NAME_LEN).InfoValue.GetLenValue())
		assert.Contains(t, info(9999).Status.GetErrorMessage(), "no answer for type 9999")

		p.cluster.Engine(p.server.sessions.Sessions()[0].Engine).Crash("out of memory")
		time.Sleep(time.Minute)
		assert.Contains(t, info(tcli.InfoType_DBMS_NAME).Status.GetErrorMessage(), "Invalid SessionHandle")

		p.cluster.StartTime = time.Minute
		began := time.Now()
		p.session = p.open(tcli.Protocol_V10, nil).SessionHandle
		assert.Equal(t, "4.1.2", info(tcli.InfoType_DBMS_VER).InfoValue.GetStringValue())
		assert.Contains(t, info(tcli.InfoType_ODBC_KEYWORDS).InfoValue.GetStringValue(), ",LATERAL,")
		assert.Zero(t, time.Since(began))
	})
}

func TestHandlesOpenOnlyForTheirOwner(t *testing.T) {
	withSession(t, tcli.Protocol_V10, func(t *testing.T, p *peer) {
		op, bob := p.start("interval"), p.connect("bob")
		assert.Contains(t, bob.user().Status.GetErrorMessage(), "Invalid SessionHandle")
		assert.Contains(t, bob.fetch(op, tcli.FetchRows, 1).Status.GetErrorMessage(), "Invalid OperationHandle")
		_, err := try(bob, tcli.GetQueryID, &tcli.OperationReq{OperationHandle: op})
		assert.ErrorContains(t, err, "Invalid OperationHandle")

		op.OperationId.Secret = op.OperationId.Secret[:15]
		assert.Contains(t, p.status(op).Status.GetErrorMessage(), "Invalid OperationHandle")
	})
}

func TestADroppedConnectionClosesTheSessionsThatNoOtherUses(t *testing.T) {
	withSession(t, tcli.Protocol_V10, func(t *testing.T, p *peer) {
		p.open(tcli.Protocol_V10, nil)
		p.open(tcli.Protocol_V10, map[string]string{"set:hivevar:" + closeOnDisconnectKey: "FALSE"})
		second, request := p.connect("alice"), p.connect("alice")
		second.user()
		request.user()
		request.Close(false)
		require.Len(t, p.server.sessions.Sessions(), 3)

		p.Close(true)
		assert.Len(t, p.server.sessions.Sessions(), 2)
		assert.Equal(t, tcli.StatusCode_SUCCESS, second.user().Status.StatusCode)
		second.Close(true)
		assert.Len(t, p.server.sessions.Sessions(), 1)
	})
}

func TestAConnectionForgetsSessionsThatWereClosedElsewhere(t *testing.T) {
	withSession(t, tcli.Protocol_V10, func(t *testing.T, p *peer) {
		other := p.connect("alice")
		for range 200 {
			call(other, tcli.CloseSession, &tcli.SessionReq{SessionHandle: p.open(tcli.Protocol_V10, nil).SessionHandle})
		}
		assert.Less(t, len(p.Conn.(*conn).used), 20)
		assert.Equal(t, tcli.StatusCode_SUCCESS, p.user().Status.StatusCode)
	})
}

func TestOnlyKyuubisDriverGetsALaunchAndArrow(t *testing.T) {
	withSession(t, tcli.Protocol_V10, func(t *testing.T, p *peer) {
		hints := func() []string {
			return call(p, tcli.GetResultSetMetadata, &tcli.OperationReq{OperationHandle: p.start("interval")}).Status.InfoMessages
		}
		config := map[string]string{"set:hivevar:" + resultFormatKey: "ARROW"}
		p.session = p.open(tcli.Protocol_V10, config).SessionHandle
		assert.Empty(t, hints())

		config["kyuubi.client.version"] = "1.13.0"
		opened := p.open(tcli.Protocol_V10, config)
		p.session = opened.SessionHandle
		assert.Equal(t, rowset.ArrowHints, hints())

		guid, _ := base64.StdEncoding.DecodeString(opened.Configuration[launchHandleKey+"guid"])
		secret, _ := base64.StdEncoding.DecodeString(opened.Configuration[launchHandleKey+"secret"])
		launch := p.fetch(&tcli.OperationHandle{OperationId: &tcli.Identifier{GUID: guid, Secret: secret}}, tcli.FetchRows, 9)
		assert.Equal(t, []string{p.server.sessions.Sessions()[0].Engine}, launch.Results.Columns[1].StringVal.Values)
	})
}

func TestACatalogsNameStaysAName(t *testing.T) {
	sql, _ := catalogStatement(map[string]string{"kyuubi.operation.set.current.catalog": "a`; DROP"})
	assert.True(t, strings.HasSuffix(sql, " `a``; DROP`"), sql)
}
