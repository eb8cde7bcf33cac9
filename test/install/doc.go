// Package install follows docs/install.md outside the checkout: from a clone, from the .deb under a
// real systemd, and from the archive as a container image. Each then runs the quickstart.
package install
