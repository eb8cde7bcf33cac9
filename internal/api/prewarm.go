package api

import (
	"cmp"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // The provider and the gateway must agree on zones, whatever their hosts have.

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/glob"
)

// Prewarm names the users whose engines are kept running, and when.
type Prewarm struct {
	Users    []string `json:"users,omitzero" doc:"Users whose engines are started ahead of their first session."`
	Recent   string   `json:"recent,omitzero" doc:"Also start engines for users who had a session within this time, such as 7d."`
	Days     []string `json:"days,omitzero" doc:"Days on which the window opens, such as mon, Friday or mon-fri. Omitted: every day."`
	Start    string   `json:"start,omitzero" doc:"Time at which the window opens, as HH:MM. Omitted: 00:00."`
	End      string   `json:"end,omitzero" doc:"Time at which the window closes, as HH:MM; on the next day if it is not after start. Omitted: 24:00."`
	TimeZone string   `json:"time_zone,omitzero" doc:"IANA time zone of the schedule, such as Europe/Berlin. Omitted: UTC."`
}

// Schedule is a weekly window in wall-clock time.
type Schedule struct {
	days       [7]bool
	start, end int // minutes after midnight
	zone       *time.Location
}

// Open reports whether the window is open at t.
func (s Schedule) Open(t time.Time) bool {
	t = t.In(s.zone)
	minute, today := t.Hour()*60+t.Minute(), t.Weekday()
	if s.start < s.end {
		return s.days[today] && s.start <= minute && minute < s.end
	}
	return s.days[today] && minute >= s.start || s.days[(today+6)%7] && minute < s.end
}

// Schedule returns the window of a valid Prewarm.
func (p Prewarm) Schedule() Schedule { return checker{found: new(Problems)}.schedule(p) }

func (c checker) schedule(p Prewarm) Schedule {
	s := Schedule{
		start: c.at("start").clock(cmp.Or(p.Start, "00:00")),
		end:   c.at("end").clock(cmp.Or(p.End, "24:00")),
		zone:  time.UTC,
	}
	if zone, err := time.LoadLocation(p.TimeZone); err == nil && p.TimeZone != "Local" {
		s.zone = zone
	} else {
		c.at("time_zone").errorf("%q is not an IANA time zone such as Europe/Berlin or UTC", p.TimeZone)
	}
	days := p.Days
	if days == nil {
		days = []string{"sun-sat"}
	}
	c.at("days").each(days, func(c checker, span string) {
		from, to, isRange := strings.Cut(span, "-")
		if !isRange {
			to = from
		}
		first, last := weekday(from), weekday(to)
		if first < 0 || last < 0 {
			c.errorf("%q is not a day or a range of days such as mon or mon-fri", span)
			return
		}
		for day := first; day != last; day = (day + 1) % 7 {
			s.days[day] = true
		}
		s.days[last] = true
	})
	return s
}

func weekday(s string) int {
	s = strings.ToLower(strings.TrimSpace(s))
	return slices.IndexFunc([]string{"sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"},
		func(day string) bool { return len(s) >= 3 && strings.HasPrefix(day, s) })
}

func (c checker) clock(s string) int {
	if s == "24:00" {
		return 24 * 60
	}
	t, err := time.Parse("15:04", s)
	if err != nil {
		c.errorf("%q is not a time of day such as 08:30 or 18:00", s)
	}
	return t.Hour()*60 + t.Minute()
}

func (c checker) prewarm(p *Prewarm) {
	if p == nil {
		return
	}
	c.at("users").each(p.Users, checker.literal)
	c.at("recent").positiveDuration(p.Recent)
	if p.Users == nil && p.Recent == "" {
		c.errorf("say whose engines to start, with users or recent")
	}
	c.schedule(*p)
}

// prewarmReach reports a prewarm that would start nothing. A user is placed as if they had connected
// from nowhere with a plain URL, and must come out under the same policy.
func (c checker) prewarmReach(p SharePolicy) {
	switch m := cmp.Or(p.Match, &Match{}); {
	case strings.EqualFold(p.ShareLevel, LevelConnection):
		c.errorf("an engine at share level CONNECTION has no owner to start it for; use the pool's spare_engines")
	case m.ClientCIDRs != nil || m.RequestedClusters != nil || m.Profiles != nil:
		c.errorf("there is no connection to match client_cidrs, requested_clusters or profiles against; put prewarm on a policy that matches by user or group")
	case m.Users != nil && m.Groups == nil:
		c.at("users").each(p.Prewarm.Users, func(c checker, user string) {
			if !glob.NewSet(m.Users...).Match(user) {
				c.warnf("%q is not in match.users, so no engine is started for them", user)
			}
		})
	}
}
