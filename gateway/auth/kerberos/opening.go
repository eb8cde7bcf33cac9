package kerberos

import (
	"bytes"
	"encoding/asn1"
	"errors"
	"fmt"
	"slices"
)

var (
	oidKerberos = asn1.ObjectIdentifier{1, 2, 840, 113554, 1, 2, 2}
	oidWindows  = asn1.ObjectIdentifier{1, 2, 840, 48018, 1, 2, 2} // Windows's name for Kerberos
	oidSPNEGO   = asn1.ObjectIdentifier{1, 3, 6, 1, 5, 5, 2}

	idRequest = []byte{1, 0}
	idReply   = []byte{2, 0}
)

// opening is a client's first token, taken out of its wrappers (RFC 2743, section 3.1; RFC 4178).
type opening struct {
	request    []byte                // the AP-REQ
	negotiated asn1.ObjectIdentifier // the client's first choice, if it used SPNEGO
}

type negTokenInit struct {
	Mechanisms []asn1.ObjectIdentifier `asn1:"explicit,tag:0"`
	Flags      asn1.BitString          `asn1:"explicit,optional,tag:1"`
	Token      []byte                  `asn1:"explicit,optional,tag:2"`
}

type negTokenResp struct {
	State     asn1.Enumerated       `asn1:"explicit,tag:0"` // 0 is accept-completed
	Mechanism asn1.ObjectIdentifier `asn1:"explicit,tag:1"`
	Token     []byte                `asn1:"explicit,optional,tag:2"`
}

func parseOpening(token []byte) (opening, error) {
	var o opening
	mechanism, body, err := unframe(token)
	if err != nil {
		return o, err
	}
	if mechanism.Equal(oidSPNEGO) {
		var offer negTokenInit
		if _, err := asn1.UnmarshalWithParams(body, &offer, "explicit,tag:0"); err != nil {
			return o, fmt.Errorf("malformed SPNEGO token: %w", err)
		}
		if len(offer.Mechanisms) == 0 || !isKerberos(offer.Mechanisms[0]) {
			return o, errors.New("the client's first choice under SPNEGO is not Kerberos; it may have no ticket for this service")
		}
		o.negotiated = offer.Mechanisms[0]
		if mechanism, body, err = unframe(offer.Token); err != nil {
			return o, err
		}
	}
	request, isRequest := bytes.CutPrefix(body, idRequest)
	if !isKerberos(mechanism) || !isRequest {
		return o, errors.New("the token is not a Kerberos AP-REQ")
	}
	o.request = request
	return o, nil
}

// reply wraps an AP-REP, which may be nil, as the request was wrapped.
func (o opening) reply(answer []byte) (token []byte, err error) {
	if answer != nil {
		if token, err = frame(oidKerberos, slices.Concat(idReply, answer)); err != nil {
			return nil, err
		}
	}
	if o.negotiated == nil {
		return token, nil
	}
	return asn1.MarshalWithParams(negTokenResp{Mechanism: o.negotiated, Token: token}, "explicit,tag:1")
}

func isKerberos(mechanism asn1.ObjectIdentifier) bool {
	return mechanism.Equal(oidKerberos) || mechanism.Equal(oidWindows)
}

func unframe(token []byte) (mechanism asn1.ObjectIdentifier, body []byte, err error) {
	if bytes.HasPrefix(token, []byte("NTLMSSP")) {
		return nil, nil, errors.New("the client sent NTLM; it may have no Kerberos ticket for this service")
	}
	var outer asn1.RawValue
	if _, err = asn1.UnmarshalWithParams(token, &outer, "application,tag:0"); err == nil {
		body, err = asn1.Unmarshal(outer.Bytes, &mechanism)
	}
	if err != nil {
		return nil, nil, errors.New("the token is not a GSS-API token")
	}
	return mechanism, body, nil
}

func frame(mechanism asn1.ObjectIdentifier, body []byte) ([]byte, error) {
	oid, err := asn1.Marshal(mechanism)
	if err != nil {
		return nil, err
	}
	return asn1.Marshal(asn1.RawValue{Class: asn1.ClassApplication, IsCompound: true, Bytes: slices.Concat(oid, body)})
}
