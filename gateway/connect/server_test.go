package connect

import (
	"hash/crc32"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"pgregory.net/rapid"
)

func TestAResultWaitsForItsClientAndOutlastsAPause(t *testing.T) {
	run(t, func(f *fixture) {
		s := f.call("ExecutePlan", execute("batches 60"))
		first := <-s.responses
		time.Sleep(4 * detachedLimit)
		assert.Less(f, f.sent.Load(), int64(20))

		// This client never releases a response, and is waited for only once.
		began := time.Now()
		rest, err := s.rest()
		require.NoError(f, err)
		assert.Equal(f, releasePatience, time.Since(began))
		assert.Equal(f, int64(60*batchBytes/8), rowsIn(append(rest, first)))
		assert.NotNil(f, rest[len(rest)-1].get(responseComplete))
		assert.ErrorContains(f, f.fails("ReattachExecute", reattach()), "POSITION_NOT_AVAILABLE")
	})
}

func TestReattachingTakesOverFromAStuckCall(t *testing.T) {
	run(t, func(f *fixture) {
		stuck := f.call("ExecutePlan", execute("batches 5"))
		had := []message{<-stuck.responses, <-stuck.responses}
		synctest.Wait()
		rest, err := f.call("ReattachExecute", reattach().withText(reattachAfter, had[1].text(responseID))).rest()
		require.NoError(f, err)
		assert.Equal(f, int64(5*batchBytes/8), rowsIn(append(had, rest...)))
		assert.Equal(f, rowsIn(had), rest[0].get(responseBatch).number(batchOffset))
		_, err = stuck.rest()
		require.ErrorContains(f, err, "DISCONNECTED")
		assert.ErrorContains(f, f.fails("ReattachExecute", reattach().withText(reattachAfter, "99")), "POSITION_NOT_FOUND")
	})
}

func TestAnAbandonedOperationIsCancelledAndNeverRunAgain(t *testing.T) {
	run(t, func(f *fixture) {
		s := f.call("ExecutePlan", execute("endless"))
		assert.NotNil(f, (<-s.responses).get(responseProgress))
		s.hangUp()
		time.Sleep(detachedLimit - time.Second)
		assert.Zero(f, f.stopped.Load())
		time.Sleep(2 * time.Second)
		assert.Equal(f, int64(1), f.stopped.Load())
		require.ErrorContains(f, f.fails("ReattachExecute", reattach()), "OPERATION_ABANDONED")
		require.ErrorContains(f, f.fails("ExecutePlan", execute("endless")), "OPERATION_ALREADY_EXISTS")
		assert.Equal(f, []string{"ExecutePlan"}, f.called())
	})
}

func TestAnOperationThatCannotBeReattachedEndsWithItsCall(t *testing.T) {
	run(t, func(f *fixture) {
		s := f.call("ExecutePlan", request().withText(executePlan, "endless"))
		<-s.responses
		s.hangUp()
		synctest.Wait()
		assert.Equal(f, int64(1), f.stopped.Load())
	})
}

func TestAnExpiredSessionIsNotReplacedUnderItsClient(t *testing.T) {
	run(t, func(f *fixture) {
		m := methods["ExecutePlan"]
		responses, err := f.call("ExecutePlan", execute("batches 0")).rest()
		require.NoError(f, err)
		time.Sleep(time.Hour - time.Minute)
		assert.Len(f, f.sessions.Sessions(), 1)
		time.Sleep(2 * time.Minute)
		require.ErrorContains(f, f.fails("ExecutePlan", execute("batches 0").withText(m.observed, responses[0].text(m.serverID))), sessionClosed)
		require.ErrorContains(f, f.fails("ReattachExecute", reattach()), sessionClosed)
		assert.Empty(f, f.sessions.Sessions())
	})
}

func TestFirstCallsAtOnceShareASession(t *testing.T) {
	run(t, func(f *fixture) {
		for _, s := range []*stream{f.call("ExecutePlan", request()), f.call("ExecutePlan", request()), f.call("ExecutePlan", request())} {
			_, err := s.rest()
			require.NoError(f, err)
		}
		assert.Len(f, f.sessions.Sessions(), 1)
	})
}

func TestADrainingGatewaySendsNewClientsOn(t *testing.T) {
	run(t, func(f *fixture) {
		f.sessions.Drain(f.Context())
		assert.Equal(f, codes.Unavailable, status.Code(f.fails("ExecutePlan", execute("batches 0"))))
	})
}

func TestBadRequestsNameTheirCause(t *testing.T) {
	run(t, func(f *fixture) {
		for _, tt := range []struct {
			method  string
			request message
			want    string
		}{
			{"CloneSession", request(), "does not serve"},
			{"ExecutePlan", message{0xff}, "not a protobuf message"},
			{"ExecutePlan", message{}.withText(requestSession, "mine"), `session id "mine" is not a UUID`},
			{"ExecutePlan", request().withText(executeOperation, "1"), `operation id "1" is not a UUID`},
			{"Interrupt", request(), "does not say what to interrupt"},
			{"Config", request().with(configOperation, message{}.with(operationSet, message{}.with(setPairs, message{}.withText(pairKey, "a.b")))), "has no value"},
		} {
			assert.ErrorContains(f, f.fails(tt.method, tt.request), tt.want)
		}
		assert.Empty(f, f.called())
	})
}

func TestAnUploadIsAddedOnlyWhole(t *testing.T) {
	data := make([]byte, pieceBytes)
	chunk := message{}.with(chunkData, data).withNumber(chunkCRC, int64(crc32.ChecksumIEEE(data)))
	begin := request().with(uploadBegin, message{}.withText(artifactName, "jars/a.jar").
		withNumber(beginChunks, 2).withNumber(beginTotalBytes, 2*pieceBytes).with(beginFirstChunk, chunk))
	next := request().with(uploadChunk, chunk)
	for want, requests := range map[string][]message{
		"bytes early":             {begin},
		"came than was announced": {begin, next, next},
		"checksum":                {begin, request().with(uploadChunk, message{}.with(chunkData, data))},
	} {
		run(t, func(f *fixture) {
			require.ErrorContains(f, f.fails("AddArtifacts", requests...), want)
			assert.NotContains(f, f.called(), "AddArtifacts")
			assert.Contains(f, f.called(), "Discard")
		})
	}
	run(t, func(f *fixture) {
		_, err := f.call("AddArtifacts", begin, next).rest()
		require.NoError(f, err)
		assert.Equal(f, []string{"Stage", "Stage", "AddArtifacts"}, f.called())
	})
}

func TestAFieldReadsBackAfterAnyMessage(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		before, value := message(rapid.SliceOf(rapid.Byte()).Draw(t, "before")), rapid.String().Draw(t, "value")
		after := before.withText(3, value).withNumber(4, -7)
		if text, number := after.text(3), after.number(4); before.valid() {
			assert.Equal(t, value, text)
			assert.Equal(t, int64(-7), number)
			assert.NotNil(t, after.get(3))
		}
	})
}

// PySpark stops releasing in the middle of a result when another of its sessions is closed.
func TestADrainWaitsForAClientThatReleasesNothing(t *testing.T) {
	run(t, func(f *fixture) {
		s := f.call("ExecutePlan", execute("batches 60"))
		<-s.responses
		go func() {
			for range s.responses {
				time.Sleep(100 * time.Millisecond)
			}
		}()
		f.sessions.Drain(f.Context())
		assert.Equal(f, int64(60), f.sent.Load())
		time.Sleep(time.Minute)
	})
}
