package api

import (
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jcmturner/gokrb5/v8/keytab"
)

// OwnKeytab returns a keytab with the keys of the cluster's principal and no other's.
func (k KafkaCluster) OwnKeytab() ([]byte, error) {
	file, err := base64.StdEncoding.DecodeString(strings.TrimSpace(k.Keytab))
	keys := parseKeytab(file)
	if err != nil || keys == nil {
		return nil, errors.New("is not a keytab in base64: give the content, as filebase64() does, and not a path")
	}
	var others []string
	own := keys.Entries[:0]
	for _, entry := range keys.Entries {
		if name := entry.Principal.String(); name == k.Kerberos.Principal {
			own = append(own, entry)
		} else if !slices.Contains(others, name) {
			others = append(others, name)
		}
	}
	if keys.Entries = own; len(own) == 0 {
		return nil, fmt.Errorf("has no key for %s, only for %q", k.Kerberos.Principal, others)
	}
	return keys.Marshal()
}

// KeytabMarks identifies the principals and keys in a file without giving a key away. One account
// of Active Directory has the same key under several names. There are none if it is no keytab.
func KeytabMarks(file []byte) []string {
	var marks []string
	if keys := parseKeytab(file); keys != nil {
		for _, entry := range keys.Entries {
			marks = append(marks, entry.Principal.String(), fmt.Sprintf("%x", sha256.Sum256(entry.Key.KeyValue)))
		}
	}
	return marks
}

func (k KafkaCluster) hasKeyOf(host Host) bool {
	file, _ := k.OwnKeytab() // a plan has none
	return slices.ContainsFunc(append(KeytabMarks(file), k.Kerberos.Principal), func(mark string) bool {
		return slices.Contains(host.KeytabMarks, mark)
	})
}

// parseKeytab drops gokrb5's errors, which quote the keys, and survives its panic at a negative length.
func parseKeytab(file []byte) *keytab.Keytab {
	defer func() { _ = recover() }()
	keys := keytab.New()
	if keys.Unmarshal(file) != nil {
		return nil
	}
	return keys
}
