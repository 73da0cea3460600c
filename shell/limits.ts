// A row of a Durable Object's database holds 2 MB, and a receipt holds a call's parameters.

export const BODY_BYTES = 1_572_864;

/** A tool's answer. */
export const RESULT_BYTES = 1_048_576;

/** Of a request or a result. An audit export puts a few levels around each, and must stay readable. */
export const NESTING = 112;

// A Worker has 128 MB, and JSON of small objects takes many times its size once it is parsed.

/** Of the calls that one tenant is sending to tools. */
export const DISPATCH_BYTES = 4_194_304;

/** Of the requests that one tenant is reading and deciding. */
export const UPLOAD_BYTES = 4_194_304;

/** How long a request waits for its part of that. A client gives up after 30 s. */
export const UPLOAD_PATIENCE_MS = 20_000;
