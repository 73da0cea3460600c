openapi: 3.1.0
info: { title: The Shöp REST API v2, version: "2" }
servers:
  - url: "https://{host}/{version}/"
    variables: { host: { default: example.com }, version: { default: v2 } }
  - url: http://localhost/other
paths:
  x-internal: { get: {} }
  /:
    get: { operationId: index }
  /pets:
    get:
      operationId: listPets
      tags: [pets]
      security: [{ key: [] }]
      parameters:
        - $ref: "#/components/parameters/a~1limit%20alias"
        - { name: lost, in: url }
        - { name: sold, in: Query, schema: { type: boolean } }
        - { name: size, in: query, schema: { type: integer, enum: [1, 2] } }
        - { name: tag, in: query, schema: { type: array, items: { type: string } } }
        - { name: filter, in: query, style: deepObject, schema: { type: object } }
        - { name: paging, in: query, schema: { properties: { page: {}, sort: {} } } }
        - { name: path, in: query, description: The path of a file., schema: { type: string } }
        - { name: email, in: query, schema: { type: string, format: email } }
        - { name: X-Trace, in: header, required: true, schema: { type: string } }
        - { name: session, in: cookie, schema: { type: string } }
    post:
      operationId: add pet, *now*
      tags: [pets]
      requestBody: &pet { $ref: "#/components/requestBodies/Pet" }
    query:
      operationId: queryPets
      requestBody: { content: { "*/*": { schema: { type: object } } } }
  /pets/{id}:
    parameters: [{ name: id, in: path, required: true, schema: { type: integer } }]
    get: { operationId: same, tags: [pets] }
    head: { tags: [pets] }
    put: { operationId: same, tags: [pets], requestBody: *pet }
    delete:
      tags: [pets]
      requestBody:
        content:
          application/x-www-form-urlencoded:
            schema: { type: object, properties: {}, additionalProperties: false }
    trace: {}
    additionalOperations: { COPY: { operationId: copyPet } }
  /pets/export:
    get: { operationId: exportPets, tags: [admin] }
  /pets/batch:
    put:
      requestBody: { required: true, content: { application/json: { schema: { type: string } } } }
  /imports:
    post:
      parameters: [{ name: mode, in: query, required: true, schema: { enum: [add, check] } }]
      requestBody: { content: { application/json: { schema: { type: array } } } }
    delete:
      requestBody:
        required: true
        content:
          application/json:
            schema: { required: [scope], properties: { scope: { enum: [mine] } } }
  /pets/{id}:purge:
    delete: {}
  /pets/$count:
    get: {}
  /pets/{id}/toys:
    post:
      requestBody: { content: { application/json: { schema: { properties: { id: {} } } } } }
  /pets/{id}/photo:
    put: { requestBody: { content: { image/png: {} } } }
    post:
      requestBody:
        content:
          multipart/form-data:
            schema: { properties: { file: { type: string, format: binary } } }
    patch:
      requestBody:
        content:
          multipart/form-data:
            schema: { properties: { file: { type: string, format: binary }, owner: {} } }
  /labels/{name}:
    patch:
      requestBody: { content: { application/json: { schema: { properties: { name: {} } } } } }
  /users/{user-id}/:
    get: { operationId: getUser }
  /reports/{name}.json:
    get: { parameters: [{ name: pretty, in: query }] }
  /exports/{name}.json:
    get: { parameters: [{ name: everything, in: query }] }
  /search:
    get:
      parameters:
        - name: all
          in: querystring
          content: { application/x-www-form-urlencoded: { schema: { properties: { q: {} } } } }
  /search/:
    get: {}
  /preview:
    get: { parameters: [{ name: url, in: query, schema: { type: string } }] }
  /secrets:
    get: { operationId: list }
  /health:
    servers: [{ url: / }]
    get: {}
  /login:
    post:
      requestBody:
        content: { application/x-www-form-urlencoded: { schema: { properties: { user: {} } } } }
  /remote:
    post: { requestBody: { $ref: "https://example.invalid/body.yaml?key=hunter2" } }
  /circle:
    get: { parameters: [{ $ref: "#/components/parameters/circle" }] }
  /strict:
    get: { parameters: [{ name: "page[size]", in: query, required: true }] }
  /things:
    post: {}
  /things?action=wipe:
    post: {}
  /{kind}/recent/{day}:
    post: { requestBody: { content: { application/xml: {} } } }
  /orders/{id}/{step}:
    post: {}
components:
  securitySchemes:
    key: { type: apiKey, in: query, name: api_key }
  parameters:
    a/limit alias: { $ref: "#/components/parameters/limit", description: How many. }
    limit: { name: limit, in: query, schema: { type: integer, maximum: 100 } }
    circle: { $ref: "#/components/parameters/circle" }
  requestBodies:
    Pet:
      content:
        application/xml: { schema: { $ref: "#/components/schemas/Pet" } }
        application/json; charset=utf-8: { schema: { $ref: "#/components/schemas/Pet" } }
  schemas:
    Stamp: { type: string, readOnly: true }
    Pet:
      allOf:
        - $ref: "#/components/schemas/Pet"
        - required: [name, created]
          properties:
            id: { type: integer }
            name: { type: string }
            created: { $ref: "#/components/schemas/Stamp" }
            parent: { $ref: "#/components/schemas/Pet" }
            file: { type: [string, "null"] }
            breed: { $ref: "https://example.invalid/breed.yaml" }
      oneOf:
        - properties: { barks: { type: boolean } }
        - properties: { lives: { type: integer, nullable: true } }
