package auth

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os/user"
	"slices"
)

// StaticGroups returns the directory in which each group has the listed members.
func StaticGroups(members map[string][]string) Directory {
	byUser := staticGroups{}
	for _, group := range slices.Sorted(maps.Keys(members)) {
		for _, name := range members[group] {
			byUser[name] = slices.Compact(append(byUser[name], group))
		}
	}
	return byUser
}

type staticGroups map[string][]string

func (s staticGroups) Groups(_ context.Context, name string) ([]string, error) {
	return s[name], nil
}

// osGroups reads the host's account database: /etc/passwd and /etc/group in a static build.
type osGroups struct{}

func (osGroups) Groups(_ context.Context, name string) ([]string, error) {
	account, err := user.Lookup(name)
	if _, unknown := errors.AsType[user.UnknownUserError](err); unknown {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("read the host's accounts: %w", err)
	}
	ids, err := account.GroupIds()
	if err != nil {
		return nil, fmt.Errorf("read the host's groups: %w", err)
	}
	var groups []string
	for _, id := range ids {
		group, err := user.LookupGroupId(id)
		if _, unnamed := errors.AsType[user.UnknownGroupIdError](err); unnamed {
			continue
		} else if err != nil {
			return nil, fmt.Errorf("read the host's groups: %w", err)
		}
		groups = append(groups, group.Name)
	}
	return groups, nil
}
