package main

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

var background = context.Background()

var codecs = map[string]kgo.CompressionCodec{
	"none":   kgo.NoCompression(),
	"gzip":   kgo.GzipCompression(),
	"snappy": kgo.SnappyCompression(),
	"lz4":    kgo.Lz4Compression(),
	"zstd":   kgo.ZstdCompression(),
}

var isolationLevels = map[string]kgo.IsolationLevel{
	"read_committed":   kgo.ReadCommitted(),
	"read_uncommitted": kgo.ReadUncommitted(),
}

type record struct {
	Partition int32             `json:"partition"`
	Offset    int64             `json:"offset"`
	Timestamp int64             `json:"timestamp"`
	Key       *string           `json:"key"`
	Value     *string           `json:"value"`
	Headers   map[string]string `json:"headers"`
}

func bytesOf(text *string) []byte {
	if text == nil {
		return nil
	}
	return []byte(*text)
}

func textOf(bytes []byte) *string {
	if bytes == nil {
		return nil
	}
	text := string(bytes)
	return &text
}

func fieldsOf(fetched *kgo.Record) record {
	headers := map[string]string{}
	for _, header := range fetched.Headers {
		headers[header.Key] = string(header.Value)
	}
	return record{fetched.Partition, fetched.Offset, fetched.Timestamp.UnixMilli(),
		textOf(fetched.Key), textOf(fetched.Value), headers}
}

type producer struct {
	*kgo.Client
	pending []chan kgo.ProduceResult
}

func (a *agent) open(r request) error {
	options := a.options(kgo.ProducerBatchCompression(codecs[r.Codec]),
		kgo.ProducerBatchMaxBytes(16384), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	if r.TransactionalID != "" {
		options = append(options, kgo.TransactionalID(r.TransactionalID),
			kgo.TransactionTimeout(time.Duration(r.TimeoutMs)*time.Millisecond))
	}
	client, err := kgo.NewClient(options...)
	if err != nil {
		return err
	}
	a.producers[r.Name] = &producer{Client: client}
	if r.TransactionalID != "" {
		_, _, err = client.ProducerID(background)
	}
	return err
}

func (p *producer) send(r request) {
	for _, fields := range r.Records {
		sent := &kgo.Record{Topic: r.Topic, Partition: fields.Partition, Key: bytesOf(fields.Key),
			Value: bytesOf(fields.Value), Timestamp: time.UnixMilli(fields.Timestamp)}
		for key, value := range fields.Headers {
			sent.Headers = append(sent.Headers, kgo.RecordHeader{Key: key, Value: []byte(value)})
		}
		outcome := make(chan kgo.ProduceResult, 1)
		p.pending = append(p.pending, outcome)
		p.Produce(background, sent, func(_ *kgo.Record, err error) {
			outcome <- kgo.ProduceResult{Record: sent, Err: err}
		})
	}
}

func (p *producer) flush() (offsets []int64, err error) {
	pending := p.pending
	p.pending = nil
	for _, outcome := range pending {
		result := <-outcome
		if result.Err != nil {
			return nil, result.Err
		}
		offsets = append(offsets, result.Record.Offset)
	}
	return offsets, nil
}

func take(poll func(context.Context, int) kgo.Fetches, count int) ([]*kgo.Record, error) {
	var records []*kgo.Record
	for len(records) < count {
		fetches := poll(background, count-len(records))
		if err := fetches.Err(); err != nil {
			return nil, err
		}
		records = append(records, fetches.Records()...)
	}
	return records, nil
}

func (a *agent) read(r request) (found []record, err error) {
	start := kgo.NewOffset().At(r.Offset)
	if r.Since != 0 {
		start = kgo.NewOffset().AfterMilli(r.Since)
	}
	client, err := kgo.NewClient(a.options(
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{r.Topic: {r.Partition: start}}),
		kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.FetchIsolationLevel(isolationLevels[r.Isolation]))...)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	records, err := take(client.PollRecords, r.Count)
	for _, fetched := range records {
		found = append(found, fieldsOf(fetched))
	}
	return found, err
}
