package result

import "slices"

// Calendars repeat every 400 years, and so do a zone's daylight-saving rules once its last
// scheduled change has passed.
const (
	cycleSeconds = 146097 * 24 * 60 * 60
	cycleStart   = 4102444800 // 2100-01-01T00:00:00Z
)

// Zone is a time zone as the engine's JVM knows it. Taking the rules from the engine, and not from
// the gateway's zone database, keeps a printed timestamp equal to Spark's own cast to string.
// The zero Zone is UTC.
type Zone struct {
	ID      string `json:"id"`
	Initial int32  `json:"initial"` // seconds east of UTC before the first transition
	// Transitions are the Unix times, through the year 2499, from which Offsets apply.
	Transitions []int64 `json:"transitions,omitempty"`
	Offsets     []int32 `json:"offsets,omitempty"`
}

// Offset returns the seconds east of UTC at a Unix time.
func (z *Zone) Offset(unix int64) int64 {
	if unix >= cycleStart+cycleSeconds {
		unix = cycleStart + (unix-cycleStart)%cycleSeconds
	}
	i, exact := slices.BinarySearch(z.Transitions, unix)
	if exact {
		i++
	}
	if i == 0 {
		return int64(z.Initial)
	}
	return int64(z.Offsets[i-1])
}
