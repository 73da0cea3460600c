// Approves whatever a token covers, but for one file.

export default {
  async fetch(request) {
    const { call } = await request.json();
    return Response.json(call.arguments.path !== "/workspace/held");
  },
};
