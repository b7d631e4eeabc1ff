module github.com/allot-ids/allot/tests/browser

go 1.26.0

require (
	github.com/allot-ids/allot v0.0.0
	github.com/chromedp/cdproto v0.160.1
	github.com/chromedp/chromedp v0.24.0
)

require (
	connectrpc.com/connect v1.21.1 // indirect
	github.com/go-json-experiment/json v0.0.0-20260213210345-44df1a37e875 // indirect
	google.golang.org/protobuf v1.36.12 // indirect
)

replace github.com/allot-ids/allot => ../..
