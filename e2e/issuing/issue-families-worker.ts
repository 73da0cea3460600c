import issueFamilies from "./issue-families.ts";

export default {
  fetch: async (request) => Response.json(await issueFamilies(await request.json())),
};
