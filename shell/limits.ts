// A row of a Durable Object's database holds 2 MB, and a receipt holds a call's parameters.

export const BODY_BYTES = 1_572_864;

/** A tool's answer. */
export const RESULT_BYTES = 1_048_576;

/** Of a request or a result. An audit export puts a few levels around each, and must stay readable. */
export const NESTING = 112;
