package api

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/units"
)

// Problem is one finding of validation.
type Problem struct {
	Resource Ref      `json:"resource" doc:"Resource that has the problem."`
	Path     []string `json:"path,omitzero" doc:"Steps to the attribute: attribute names, map keys and list indexes."`
	Message  string   `json:"message" doc:"What is wrong and what to do."`
	Warning  bool     `json:"warning,omitzero" doc:"Whether the resource is accepted all the same."`
}

var attributeName = regexp.MustCompile(`^[a-z_]+$`)

// Attribute spells the path as HCL does, such as spark_conf["spark.files"] or match.users[0].
func (p Problem) Attribute() string {
	var b strings.Builder
	for _, step := range p.Path {
		if _, err := strconv.Atoi(step); err == nil {
			b.WriteString("[" + step + "]")
		} else if attributeName.MatchString(step) {
			b.WriteString("." + step)
		} else {
			b.WriteString("[" + strconv.Quote(step) + "]")
		}
	}
	return strings.TrimPrefix(b.String(), ".")
}

func (p Problem) String() string {
	return fmt.Sprintf("%s: %s: %s", p.Resource, p.Attribute(), p.Message)
}

// Problems are the findings of validation, in a stable order.
type Problems []Problem

// Errors returns the problems that make a resource unacceptable.
func (ps Problems) Errors() Problems { return ps.filter(func(p Problem) bool { return !p.Warning }) }

// Warnings returns the problems that do not.
func (ps Problems) Warnings() Problems { return ps.filter(func(p Problem) bool { return p.Warning }) }

// Of returns the problems of one resource.
func (ps Problems) Of(r Ref) Problems {
	return ps.filter(func(p Problem) bool { return p.Resource == r })
}

func (ps Problems) filter(keep func(Problem) bool) Problems {
	var kept Problems
	for _, p := range ps {
		if keep(p) {
			kept = append(kept, p)
		}
	}
	return kept
}

// Err joins the errors into one, and is nil if there are only warnings.
func (ps Problems) Err() error {
	var errs []error
	for _, p := range ps.Errors() {
		errs = append(errs, errors.New(p.String()))
	}
	return errors.Join(errs...)
}

// NameRule describes the names that IsName accepts.
const NameRule = "use 1 to 63 letters, digits, '.', '_' and '-', starting with a letter or digit"

var namePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$`)

// IsName reports whether s can name a resource or a subdomain. Such a name is safe in a path.
func IsName(s string) bool { return namePattern.MatchString(s) }

// checker records problems at one attribute of one resource. Checks of optional values pass when
// the value is omitted.
type checker struct {
	found    *Problems
	resource Ref
	path     []string
}

func newChecker(r Ref) checker {
	c := checker{found: new(Problems), resource: r}
	c.at("name").name(r.Name)
	return c
}

func (c checker) done() Problems { return *c.found }

func (c checker) at(steps ...string) checker {
	c.path = slices.Concat(c.path, steps)
	return c
}

func (c checker) errorf(format string, args ...any) {
	*c.found = append(*c.found, Problem{Resource: c.resource, Path: c.path, Message: fmt.Sprintf(format, args...)})
}

func (c checker) warnf(format string, args ...any) {
	c.errorf(format, args...)
	(*c.found)[len(*c.found)-1].Warning = true
}

func (c checker) check(err error) {
	if err != nil {
		c.errorf("%v", err)
	}
}

func (c checker) each(list []string, element func(checker, string)) {
	for i, s := range list {
		element(c.at(strconv.Itoa(i)), s)
	}
}

func (c checker) name(s string) {
	if !IsName(s) {
		c.errorf("%q is not a name: %s", s, NameRule)
	}
}

func (c checker) notBlank(s string) {
	if strings.TrimSpace(s) == "" {
		c.errorf("must not be blank")
	}
}

// word checks text that is compared exactly, where stray white space would silently match nothing.
func (c checker) word(s string) {
	if s == "" || s != strings.TrimSpace(s) || strings.ContainsFunc(s, unicode.IsControl) {
		c.errorf("%q must not be empty, start or end with a space, or hold control characters", s)
	}
}

func (c checker) oneOf(s string, choices ...string) {
	if !slices.ContainsFunc(choices, func(choice string) bool { return strings.EqualFold(s, choice) }) {
		c.errorf("%q is not one of %s", s, strings.Join(choices, ", "))
	}
}

func (c checker) atLeast(n *int, least int) {
	if n != nil && *n < least {
		c.errorf("must be at least %d, not %d", least, *n)
	}
}

func (c checker) duration(s string) {
	if s != "" {
		_, err := units.ParseDuration(s)
		c.check(err)
	}
}

func (c checker) positiveDuration(s string) {
	c.duration(s)
	if d, err := units.ParseDuration(s); err == nil && d == 0 {
		c.errorf("must be longer than 0")
	}
}

func (c checker) size(s string) {
	if s != "" {
		_, err := units.ParseSize(s)
		c.check(err)
	}
}

func (c checker) heap(s string) {
	const least = 512 * units.MiB
	c.size(s)
	if n, err := units.ParseSize(s); err == nil && n < least {
		c.errorf("%q is too small for Spark: give at least 512m, with its unit", s)
	}
}
