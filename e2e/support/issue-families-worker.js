import issueFamilies from "./issue-families.js";

export default {
  fetch: async (request) => Response.json(await issueFamilies(await request.json())),
};
