package auth

import (
	"errors"
	"net/netip"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var errWrong = errors.New("wrong")

// attempts returns a function that makes a login whose check takes a moment and ends in verdict.
func attempts(t *testing.T) func(from netip.Addr, user string, verdict error) outcome {
	t.Helper()
	th, err := newThrottle(ThrottleSettings{})
	require.NoError(t, err)
	return func(from netip.Addr, user string, verdict error) outcome {
		_, err := th.run(t.Context(), from, "password", user, func() (Login, error) {
			time.Sleep(time.Millisecond)
			return Login{}, verdict
		})
		return outcomeOf(err)
	}
}

func TestThrottleHoldsOneUserAtOneAddressForAWindow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		try := attempts(t)
		for _, spelling := range []string{"alice", "ALICE", " alice", "Alice ", "alice"} {
			assert.Equal(t, rejected, try(here.Address, spelling, errWrong))
		}
		assert.Equal(t, throttled, try(here.Address, "alice", nil))
		assert.Equal(t, accepted, try(here.Address, "bob", nil))
		assert.Equal(t, accepted, try(there.Address, "alice", nil))
		time.Sleep(defaultThrottleWindow)
		assert.Equal(t, accepted, try(here.Address, "alice", nil))
	})
}

func TestThrottleHoldsANetworkThatTriesManyUsers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		try, from := attempts(t), netip.MustParseAddr("2001:db8::1")
		for i := range defaultFailuresPerAddress {
			from = from.Next()
			require.Equal(t, rejected, try(from, strconv.Itoa(i), errWrong))
		}
		for i := range throttleSize + 1 { // would push the record out, if they were kept
			require.Equal(t, throttled, try(from.Next(), "x"+strconv.Itoa(i), nil))
		}
		assert.Equal(t, accepted, try(netip.MustParseAddr("2001:db8:0:1::1"), "alice", nil))
	})
}

func TestParallelLoginsAreNeitherExtraGuessesNorRefused(t *testing.T) {
	for verdict, want := range map[error]map[outcome]int{
		nil:                   {accepted: 50},
		errWrong:              {rejected: defaultFailuresPerUser, throttled: 50 - defaultFailuresPerUser},
		outageError{errWrong}: {unavailable: 50},
	} {
		synctest.Test(t, func(t *testing.T) {
			try, outcomes := attempts(t), make([]outcome, 50)
			var logins sync.WaitGroup
			for i := range outcomes {
				logins.Go(func() { outcomes[i] = try(here.Address, "alice", verdict) })
			}
			logins.Wait()
			got := map[outcome]int{}
			for _, o := range outcomes {
				got[o]++
			}
			assert.Equal(t, want, got)
		})
	}
}
