package kerberos

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// rules map principals to user names as Hadoop's auth_to_local does. The first that applies wins.
type rules []rule

type rule struct {
	realm string // set for DEFAULT alone

	components int
	format     string
	match      *regexp.Regexp // nil matches all
	from       *regexp.Regexp // nil replaces nothing
	to         string
	global     bool
	lower      bool
}

var (
	ruleSyntax = regexp.MustCompile(`^(?:DEFAULT|RULE:\[(\d):([^\]]*)\](?:\((.*?)\))?(?:s/([^/]*)/([^/]*)/(g)?)?)/?(L)?(?:\s+|$)`)
	reference  = regexp.MustCompile(`\$\d*`)
	javaEscape = regexp.MustCompile(`\\.|\$\d`)
)

func parseRules(text, defaultRealm string) (rules, error) {
	var parsed rules
	for text = cmp.Or(strings.TrimSpace(text), "DEFAULT"); text != ""; {
		m := ruleSyntax.FindStringSubmatch(text)
		if m == nil {
			return nil, fmt.Errorf("%q is neither DEFAULT nor a rule such as RULE:[1:$1@$0](.*@EXAMPLE.COM)s/@.*//", strings.Fields(text + " ?")[0])
		}
		text = text[len(m[0]):]
		r := rule{format: m[2], to: goReplacement(m[5]), global: m[6] != "", lower: m[7] != ""}
		if m[1] == "" {
			r.realm = defaultRealm
		} else if err := r.compile(m[1], m[3], m[4]); err != nil {
			return nil, fmt.Errorf("%s: %w", strings.TrimSpace(m[0]), err)
		}
		parsed = append(parsed, r)
	}
	return parsed, nil
}

func (r *rule) compile(components, match, from string) (err error) {
	r.components = int(components[0] - '0')
	for _, ref := range reference.FindAllString(r.format, -1) {
		if n, err := strconv.Atoi(ref[1:]); err != nil || n > r.components {
			return fmt.Errorf("%s must be $0, the realm, or a component up to $%d", ref, r.components)
		}
	}
	if match != "" {
		if r.match, err = regexp.Compile("^(?:" + match + ")$"); err != nil {
			return err
		}
	}
	if from != "" {
		r.from, err = regexp.Compile(from)
	}
	return err
}

// goReplacement respells a Java replacement, in which $1x is group 1 and then x.
func goReplacement(java string) string {
	return javaEscape.ReplaceAllStringFunc(java, func(s string) string {
		if s[0] == '$' {
			return "${" + s[1:] + "}"
		}
		return strings.ReplaceAll(s[1:], "$", "$$")
	})
}

func (rs rules) apply(components []string, realm string) (string, error) {
	parts := append([]string{realm}, components...)
	// Rules see the parts joined into one string, where a separator inside a part could pass for
	// another realm.
	if len(components) == 0 || strings.ContainsAny(strings.Join(parts, ""), "@/") {
		return "", errors.New("the principal is empty or has @ or / inside a component")
	}
	for _, r := range rs {
		user, applies := r.apply(parts)
		if !applies {
			continue
		}
		if user == "" || strings.ContainsAny(user, "@/") {
			return "", fmt.Errorf("auth_to_local maps the principal to %q, which is not a short name", user)
		}
		if r.lower {
			user = strings.ToLower(user)
		}
		return user, nil
	}
	return "", fmt.Errorf("no auth_to_local rule applies to this principal of the realm %s", realm)
}

// apply takes the realm and then the components.
func (r rule) apply(parts []string) (user string, applies bool) {
	if r.realm != "" {
		return parts[1], parts[0] == r.realm
	}
	if len(parts)-1 != r.components {
		return "", false
	}
	name := reference.ReplaceAllStringFunc(r.format, func(ref string) string {
		n, _ := strconv.Atoi(ref[1:]) // checked by compile
		return parts[n]
	})
	switch {
	case r.match != nil && !r.match.MatchString(name):
		return "", false
	case r.from == nil:
		return name, true
	case r.global:
		return r.from.ReplaceAllString(name, r.to), true
	}
	at := r.from.FindStringSubmatchIndex(name)
	if at == nil {
		return name, true
	}
	return name[:at[0]] + string(r.from.ExpandString(nil, r.to, name, at)) + name[at[1]:], true
}
