package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

type memberState struct {
	Owned   []int32  `json:"owned"`
	Revoked int      `json:"revoked"`
	Lost    int      `json:"lost"`
	Values  []string `json:"values"`
	Code    int16    `json:"code"`
}

// A member of a group polls and commits in the background.
type member struct {
	sync.Mutex
	client *kgo.Client
	state  memberState
}

func (a *agent) groupOptions(r request, own ...kgo.Opt) []kgo.Opt {
	options := append(own, kgo.ConsumerGroup(r.Group), kgo.ConsumeTopics(r.Topic),
		kgo.DisableAutoCommit(), kgo.HeartbeatInterval(200*time.Millisecond))
	switch r.Protocol {
	case "eager":
		options = append(options, kgo.Balancers(kgo.RangeBalancer()))
	case "consumer":
		options = append(options, kgo.ServerSideBalancer())
	}
	if r.Instance != "" {
		options = append(options, kgo.InstanceID(r.Instance))
	}
	return a.options(options...)
}

func (a *agent) join(r request) (err error) {
	m := &member{state: memberState{Owned: []int32{}, Values: []string{}}}
	m.client, err = kgo.NewClient(a.groupOptions(r, kgo.OnPartitionsAssigned(m.gain),
		kgo.OnPartitionsRevoked(m.giveUp(&m.state.Revoked)),
		kgo.OnPartitionsLost(m.giveUp(&m.state.Lost)))...)
	if err == nil {
		a.members[r.Name] = m
		go m.run()
	}
	return err
}

func (m *member) gain(_ context.Context, _ *kgo.Client, topics map[string][]int32) {
	m.Lock()
	defer m.Unlock()
	for _, partitions := range topics {
		m.state.Owned = append(m.state.Owned, partitions...)
	}
	slices.Sort(m.state.Owned)
}

func (m *member) giveUp(count *int) func(context.Context, *kgo.Client, map[string][]int32) {
	return func(_ context.Context, _ *kgo.Client, topics map[string][]int32) {
		m.Lock()
		defer m.Unlock()
		for _, partitions := range topics {
			*count += len(partitions)
			m.state.Owned = slices.DeleteFunc(m.state.Owned, func(partition int32) bool {
				return slices.Contains(partitions, partition)
			})
		}
	}
}

func (m *member) run() {
	for {
		fetches := m.client.PollFetches(background)
		err := fetches.Err()
		if errors.Is(err, kgo.ErrClientClosed) {
			return
		}
		if err == nil {
			err = m.client.CommitRecords(background, fetches.Records()...)
		}
		m.note(fetches, err)
	}
}

func (m *member) note(fetches kgo.Fetches, err error) {
	m.Lock()
	defer m.Unlock()
	fetches.EachRecord(func(fetched *kgo.Record) {
		m.state.Values = append(m.state.Values, string(fetched.Value))
	})
	if err != nil {
		log.Print(err)
		m.state.Code = codeOf(err)
	}
}

func (m *member) observe() memberState {
	m.Lock()
	defer m.Unlock()
	state := m.state
	state.Owned = slices.Clone(state.Owned)
	return state
}

func (a *agent) copy(r request) error {
	session, err := kgo.NewGroupTransactSession(a.groupOptions(r,
		kgo.TransactionalID(r.TransactionalID), kgo.DefaultProduceTopic(r.Target))...)
	if err != nil {
		return err
	}
	defer session.Close()
	records, err := take(session.PollRecords, r.Count)
	if err != nil {
		return err
	}
	if err := session.Begin(); err != nil {
		return err
	}
	var copies []*kgo.Record
	for _, fetched := range records {
		copies = append(copies, kgo.SliceRecord(fetched.Value))
	}
	if err := session.ProduceSync(background, copies...).FirstErr(); err != nil {
		return err
	}
	committed, err := session.End(background, kgo.TransactionEndTry(r.Commit))
	if err == nil && committed != r.Commit {
		return fmt.Errorf("the transaction ended with committed=%t", committed)
	}
	return err
}
