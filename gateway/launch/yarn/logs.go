package yarn

import (
	"context"
	"fmt"
)

// LocateLog implements engine.LogLocator.
func (l *Launcher) LocateLog(ctx context.Context, id string) string {
	app, err := l.find(ctx, id)
	if err != nil {
		return fmt.Sprintf("The whole output is with the YARN application tagged %s, which was not found: %v.", l.engineTag(id), err)
	}
	return fmt.Sprintf("For the whole output, and the executors', run `yarn logs -applicationId %s -appOwner %s`.", app.ID, app.User)
}
