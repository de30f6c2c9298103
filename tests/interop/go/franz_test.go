package interop

import _ "github.com/twmb/franz-go/pkg/kgo"
