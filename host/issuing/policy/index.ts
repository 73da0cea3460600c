// What the apps use of policy files. It brings the YAML library, so they load it only when they must.

export { type PolicyFile, readPolicyFile } from "./file/policy-file.ts";
export { writePolicy } from "./file/write.ts";
