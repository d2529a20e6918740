"""The one way into the queue, and the requests that change a landing's place in it."""
