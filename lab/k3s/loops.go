package main

import (
	"context"
	"errors"
	"log"
	"time"
)

// fatalError ends a retry.
type fatalError struct{ error }

// errAgain asks for another try, and is not logged.
var errAgain = errors.New("again")

// retry calls step until it succeeds or is fatal, and logs each new error once.
func retry(ctx context.Context, period time.Duration, what string, step func(context.Context) error) error {
	logged := map[string]bool{}
	for ctx.Err() == nil {
		err := step(ctx)
		if err == nil || errors.As(err, new(fatalError)) {
			return err
		}
		if errors.Is(err, errAgain) {
			clear(logged)
		} else if !logged[err.Error()] && ctx.Err() == nil {
			logged[err.Error()] = true
			log.Printf("%s: %v", what, err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(period):
		}
	}
	return context.Cause(ctx)
}

// every calls step until ctx ends.
func every(ctx context.Context, period time.Duration, what string, step func(context.Context) error) {
	_ = retry(ctx, period, what, func(ctx context.Context) error {
		if err := step(ctx); err != nil {
			return err
		}
		return errAgain
	})
}
