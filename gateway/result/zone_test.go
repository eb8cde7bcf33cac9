package result_test

import (
	"testing"
	"time"
	_ "time/tzdata" // the reference

	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/result"
)

func TestAZoneRepeatsPastItsLastTransition(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	require.NoError(t, err)
	offset := func(unix int64) int64 {
		_, seconds := time.Unix(unix, 0).In(berlin).Zone()
		return int64(seconds)
	}
	// Berlin changes its clocks at 01:00 UTC.
	const day = 24 * 60 * 60
	from, to := time.Date(2000, 1, 1, 1, 0, 0, 0, time.UTC).Unix(), time.Date(2500, 1, 1, 0, 0, 0, 0, time.UTC).Unix()
	zone := result.Zone{Initial: 3600}
	for at := from; at < to; at += day {
		if offset(at) != offset(at-day) {
			zone.Transitions, zone.Offsets = append(zone.Transitions, at), append(zone.Offsets, int32(offset(at)))
		}
	}
	for _, year := range []int{2000, 2499, 2500, 2901, 9999} {
		for at := time.Date(year, 1, 1, 1, 0, 0, 0, time.UTC).Unix(); time.Unix(at, 0).UTC().Year() == year; at += day {
			require.Equal(t, []int64{offset(at - 1), offset(at)}, []int64{zone.Offset(at - 1), zone.Offset(at)}, time.Unix(at, 0).UTC())
		}
	}
}
