package auth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
)

// OIDCSettings says whose bearer tokens are believed.
type OIDCSettings struct {
	Issuer   string `yaml:"issuer"`
	Audience string `yaml:"audience"`

	// JWKSURL is where the issuer's keys are. By default its discovery document says.
	JWKSURL string `yaml:"jwks_url"`
	CAFile  string `yaml:"ca_file"`

	// A claim inside another is named with dots: realm_access.roles.
	UserClaim   string `yaml:"user_claim"`   // sub by default
	GroupsClaim string `yaml:"groups_claim"` // groups by default
}

const (
	maxTokenSize = 64 << 10
	tokenLeeway  = time.Minute // for an issuer whose clock runs ahead; expiry gets none
)

// Only public-key algorithms: under HMAC, a published key would sign tokens too.
var tokenAlgorithms = []jose.SignatureAlgorithm{
	jose.RS256, jose.RS384, jose.RS512, jose.PS256, jose.PS384, jose.PS512, jose.ES256, jose.ES384, jose.ES512, jose.EdDSA,
}

type oidcVerifier struct {
	OIDCSettings
	keys *issuerKeys
}

func newOIDC(s OIDCSettings, log *slog.Logger) (*oidcVerifier, error) {
	if s.Issuer == "" || s.Audience == "" {
		return nil, errors.New("set issuer and audience; without an audience, any application's tokens would pass")
	}
	s.UserClaim, s.GroupsClaim = cmp.Or(s.UserClaim, "sub"), cmp.Or(s.GroupsClaim, "groups")
	keys, err := newIssuerKeys(s, log)
	return &oidcVerifier{OIDCSettings: s, keys: keys}, err
}

func (v *oidcVerifier) verify(ctx context.Context, text string) (Login, error) {
	if len(text) > maxTokenSize {
		return Login{}, fmt.Errorf("the token is over the limit of %d bytes", maxTokenSize)
	}
	token, err := jwt.ParseSigned(strings.TrimSpace(text), tokenAlgorithms)
	if err != nil {
		return Login{}, fmt.Errorf("malformed token: %.200s", err.Error())
	}
	keys, err := v.keys.find(ctx, token.Headers[0].KeyID)
	if err != nil {
		return Login{}, err
	}
	for _, key := range keys {
		var standard jwt.Claims
		var all map[string]any
		if err = token.Claims(key, &standard, &all); err == nil {
			return v.read(standard, all)
		}
	}
	return Login{}, fmt.Errorf("the token's signature or claims are not valid: %w", err)
}

// read checks the claims of a token whose signature is good.
func (v *oidcVerifier) read(standard jwt.Claims, all map[string]any) (Login, error) {
	login := Login{Method: OIDC, Expires: standard.Expiry.Time()}
	login.Name, _ = claim(all, v.UserClaim).(string)
	_, groupsElsewhere := claim(all, "_claim_names."+v.GroupsClaim).(string)
	switch now := time.Now(); {
	case standard.Issuer != v.Issuer:
		return login, fmt.Errorf("the token's issuer is %q, not %q", standard.Issuer, v.Issuer)
	case !standard.Audience.Contains(v.Audience):
		return login, fmt.Errorf("the token's audience is %q, not %q", standard.Audience, v.Audience)
	case standard.Expiry == nil:
		return login, errors.New("the token has no expiry")
	case !now.Before(login.Expires):
		return login, fmt.Errorf("the token expired at %s", login.Expires.UTC().Format(time.RFC3339))
	case standard.NotBefore.Time().After(now.Add(tokenLeeway)):
		return login, errors.New("the token is not valid yet")
	case login.Name == "":
		return login, fmt.Errorf("the token has no text in the claim %q, which user_claim names", v.UserClaim)
	case v.UserClaim == "email" && (all["email_verified"] == false || all["email_verified"] == "false"):
		return login, errors.New("the token's email address is not verified")
	case groupsElsewhere:
		// Entra ID does this past 200 groups. Going on without them would skip the rules that deny.
		return login, errors.New("the issuer left the groups out of the token because there are too many")
	}
	var err error
	login.Groups, err = groupNames(claim(all, v.GroupsClaim))
	return login, err
}

func groupNames(value any) ([]string, error) {
	list, isList := value.([]any)
	if !isList && value != nil {
		list = []any{value}
	}
	var groups []string
	for _, item := range list {
		name, isText := item.(string)
		if !isText {
			return nil, errors.New("the token's groups claim is not a list of names")
		}
		groups = append(groups, name)
	}
	return groups, nil
}

// claim prefers the whole name to a path, since some issuers name claims with URLs.
func claim(claims map[string]any, name string) any {
	if value, ok := claims[name]; ok {
		return value
	}
	outer, inner, _ := strings.Cut(name, ".")
	if nested, ok := claims[outer].(map[string]any); ok {
		return claim(nested, inner)
	}
	return nil
}
