// How a route is written. A gate's options and a policy file both hold routes.

export const ROUTE_METHOD = /^[a-z]+$/i;
export const ROUTE_PATH = /^(\/(:\w+|[\w.~@-][\w.~@:-]*|$))+$/;
