// Usage: server PORT LOG. It answers /N after N milliseconds, and has no signal handler.
package main

import (
	"log"
	"net/http"
	"os"
	"strconv"
	"time"
)

func main() {
	served, err := os.OpenFile(os.Args[2], os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		log.Fatal(err)
	}
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		delay, _ := strconv.Atoi(r.URL.Path[1:])
		time.Sleep(time.Duration(delay) * time.Millisecond)
		served.WriteString("served\n")
		w.Write([]byte("ok"))
	})
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Args[1], CloseWhenDraining(handler)))
}
