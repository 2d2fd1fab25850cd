// Copy this file into the package that starts the server, and wrap the handler:
//
//	http.ListenAndServe(":8080", CloseWhenDraining(mux))
package main

import (
	"net/http"
	"os"
	"time"
)

// CloseWhenDraining answers with "Connection: close" while ebbtide drains.
//
// Server.SetKeepAlivesEnabled(false) is no substitute. It closes idle connections at once, and a
// request that is just being sent on one of them fails.
func CloseWhenDraining(next http.Handler) http.Handler {
	markFile := os.Getenv("EBBTIDE_MARK_FILE")
	if markFile == "" {
		markFile = os.Getenv("EBBTIDE_DEFAULT_MARK_FILE")
	}
	if markFile == "" {
		markFile = "/tmp/draining"
	}
	started := time.Now()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// A mark that is older than this process is from before a restart of the container.
		mark, err := os.Stat(markFile)
		if err == nil && mark.ModTime().After(started) && r.Header.Get("Upgrade") == "" {
			w.Header().Set("Connection", "close")
		}
		next.ServeHTTP(w, r)
	})
}
