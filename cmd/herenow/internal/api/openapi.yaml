openapi: 3.0.3
info:
  title: herenow
  version: "1"
  description: >-
    Until the first API key exists, callers on the service's own machine need none and are admins.
    Only the key that made a user, or an admin's, reads that user or acts for it. Places, locations
    and searches are open to every key. Unknown fields and misspelt parameters are refused.
    Distances are great-circle, in metres, and the times in replies are in UTC.
security: [{bearer: []}, {header: []}, {}]

paths:
  /api/v1/users:
    post:
      operationId: addUser
      summary: Add a user
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [name]
              properties:
                name: {$ref: "#/components/schemas/Name"}
                email: {$ref: "#/components/schemas/Email"}
                dateOfBirth: {$ref: "#/components/schemas/DateOfBirth"}
            example: {name: user one, email: one@example.com, dateOfBirth: "1990-01-31"}
      responses:
        "201": {description: The new user., content: {application/json: {schema: {$ref: "#/components/schemas/User"}}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Limited"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /api/v1/users/{id}:
    parameters: [{$ref: "#/components/parameters/ID"}]
    get:
      operationId: getUser
      summary: Read a user
      responses:
        "200": {description: The user., content: {application/json: {schema: {$ref: "#/components/schemas/User"}}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/Limited"}
        "503": {$ref: "#/components/responses/Unavailable"}
    delete:
      operationId: eraseUser
      summary: Check a user out, and forget all but the ID, which is never given again
      responses:
        "204": {description: The user is erased.}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/Limited"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /api/v1/users/{id}/location:
    parameters: [{$ref: "#/components/parameters/ID"}]
    get:
      operationId: getLocation
      summary: Tell where a user is
      description: A user who is nowhere gets a 404 with no `field`.
      responses:
        "200": {description: The latest check-in., content: {application/json: {schema: {$ref: "#/components/schemas/Location"}}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/Limited"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /api/v1/users/{id}/checkin:
    parameters: [{$ref: "#/components/parameters/ID"}]
    delete:
      operationId: checkOut
      summary: Check a user out
      responses:
        "204": {description: "The user is nowhere, and may have been so before."}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/Limited"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /api/v1/places:
    post:
      operationId: addPlace
      summary: Add a place, which never changes
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [name, lat, lon]
              properties:
                name: {$ref: "#/components/schemas/Name"}
                lat: {$ref: "#/components/schemas/Lat"}
                lon: {$ref: "#/components/schemas/Lon"}
                category: {$ref: "#/components/schemas/Category"}
                description: {$ref: "#/components/schemas/Description"}
            example: {name: Corner Café, lat: 47.37, lon: 8.54, category: Coffee & Tea}
      responses:
        "201": {description: The new place., content: {application/json: {schema: {$ref: "#/components/schemas/Place"}}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Limited"}
        "503": {$ref: "#/components/responses/Unavailable"}
    get:
      operationId: findPlaces
      summary: Find places by name
      parameters:
        - {name: name, in: query, required: true, description: "Words of the name, or their beginnings. Case and accents do not count.", schema: {$ref: "#/components/schemas/Name"}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, default: 20}}
      responses:
        "200": {description: The places that match., content: {application/json: {schema: {$ref: "#/components/schemas/Places"}}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429": {$ref: "#/components/responses/Limited"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /api/v1/places/{id}:
    parameters: [{$ref: "#/components/parameters/ID"}]
    get:
      operationId: getPlace
      summary: Read a place
      responses:
        "200": {description: The place., content: {application/json: {schema: {$ref: "#/components/schemas/Place"}}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/Limited"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /api/v1/checkins:
    post:
      operationId: checkIn
      summary: Replace a user's check-in, and answer once that is durable
      requestBody:
        required: true
        content:
          application/json:
            schema:
              description: "`lat` and `lon` are the user's own position. Give both or neither; they are not kept."
              type: object
              additionalProperties: false
              required: [userId, placeId]
              properties:
                userId: {$ref: "#/components/schemas/ID"}
                placeId: {$ref: "#/components/schemas/ID"}
                lat: {$ref: "#/components/schemas/Lat"}
                lon: {$ref: "#/components/schemas/Lon"}
            example: {userId: "1", placeId: "1"}
      responses:
        "201": {description: The check-in., content: {application/json: {schema: {$ref: "#/components/schemas/Location"}}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/TooFar"}
        "429": {$ref: "#/components/responses/Limited"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /api/v1/search:
    get:
      operationId: search
      summary: List who is at or near a point, the nearest first
      description: Give `lat` and `lon`, or `placeId`. A search by `lat` and `lon` goes on while the database is down.
      parameters:
        - {name: lat, in: query, schema: {$ref: "#/components/schemas/Lat"}}
        - {name: lon, in: query, schema: {$ref: "#/components/schemas/Lon"}}
        - {name: placeId, in: query, schema: {$ref: "#/components/schemas/ID"}}
        - {name: radius, in: query, description: "In metres. 0 means exactly that spot.", schema: {type: number, minimum: 0, default: 0}}
        - {name: limit, in: query, description: "The size of a page. Above 1,000 counts as 1,000.", schema: {type: integer, minimum: 1, default: 100}}
        - {name: cursor, in: query, description: The `next` of the page before., schema: {type: string}}
      responses:
        "200": {description: A page., content: {application/json: {schema: {$ref: "#/components/schemas/Page"}}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/Limited"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /healthz:
    get:
      operationId: getHealth
      summary: Tell whether the process answers
      security: []
      responses:
        "200": {description: It does., content: {text/plain: {}}}
  /readyz:
    get:
      operationId: getReadiness
      summary: Tell whether the instance should get traffic
      security: []
      responses:
        "200": {description: It should., content: {text/plain: {}}}
        "503": {description: The index is not loaded yet., content: {text/plain: {}}}
  /metrics:
    get:
      operationId: getMetrics
      summary: Read the metrics, with a key of either role
      responses:
        "200": {description: Prometheus's text format., content: {text/plain: {}}}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}

components:
  securitySchemes:
    bearer: {type: http, scheme: bearer, description: A key from `herenow key add`.}
    header: {type: apiKey, in: header, name: X-Api-Key}
  parameters:
    ID: {name: id, in: path, required: true, schema: {$ref: "#/components/schemas/ID"}}
  headers:
    RetryAfter: {required: true, description: Seconds to wait., schema: {type: integer}}

  responses:
    Invalid:
      description: A field or a parameter is wrong.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Unauthorized:
      description: The key is missing, unknown or revoked.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Forbidden:
      description: The user is another key's, or no key exists yet and the caller is not local.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    NotFound:
      description: No user or place has the ID in `field`.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    TooLarge:
      description: The body is over 64 KiB.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    TooFar:
      description: The user is further from the place than `--max-distance`, 500 m unless set.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Limited:
      description: The key, or without one the address, is over its rate limit.
      headers: {Retry-After: {$ref: "#/components/headers/RetryAfter"}}
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Unavailable:
      description: The database or the allocator is down, or the index is not loaded yet. A write may still have been made.
      headers: {Retry-After: {$ref: "#/components/headers/RetryAfter"}}
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}

  schemas:
    ID: {type: string, pattern: "^[0-9]{1,19}$"}
    Name: {type: string, minLength: 1, maxLength: 200, description: One line.}
    Email: {type: string, maxLength: 254, description: "One address, which other users may have too."}
    DateOfBirth: {type: string, format: date, description: From 1900 until today.}
    Lat: {type: number, format: double, minimum: -90, maximum: 90}
    Lon: {type: number, format: double, minimum: -180, maximum: 180}
    Category: {type: string, enum: [Breakfast, Lunch, Dinner, Coffee & Tea, Nightlife, Things to do], default: Things to do}
    Description: {type: string, maxLength: 2000}
    User:
      type: object
      required: [id, name, createdAt, lastSeenAt]
      properties:
        id: {$ref: "#/components/schemas/ID"}
        name: {$ref: "#/components/schemas/Name"}
        email: {$ref: "#/components/schemas/Email"}
        dateOfBirth: {$ref: "#/components/schemas/DateOfBirth"}
        createdAt: {type: string, format: date-time}
        lastSeenAt: {type: string, format: date-time, description: "The latest check-in or check-out, or else the creation."}
    Place:
      type: object
      required: [id, name, lat, lon, category, description]
      properties:
        id: {$ref: "#/components/schemas/ID"}
        name: {$ref: "#/components/schemas/Name"}
        lat: {$ref: "#/components/schemas/Lat"}
        lon: {$ref: "#/components/schemas/Lon"}
        category: {$ref: "#/components/schemas/Category"}
        description: {$ref: "#/components/schemas/Description"}
    Places:
      type: object
      required: [places]
      properties:
        places: {type: array, items: {$ref: "#/components/schemas/Place"}}
    Location:
      description: A check-in, with the point of its place.
      type: object
      required: [userId, placeId, lat, lon, checkedInAt, expiresAt]
      properties:
        userId: {$ref: "#/components/schemas/ID"}
        placeId: {$ref: "#/components/schemas/ID"}
        lat: {$ref: "#/components/schemas/Lat"}
        lon: {$ref: "#/components/schemas/Lon"}
        checkedInAt: {type: string, format: date-time}
        expiresAt: {type: string, format: date-time}
    Nearby:
      description: A user, with the point of the place.
      type: object
      required: [id, name, placeId, distance, lat, lon]
      properties:
        id: {$ref: "#/components/schemas/ID"}
        name: {$ref: "#/components/schemas/Name"}
        placeId: {$ref: "#/components/schemas/ID"}
        distance: {type: number, format: double, minimum: 0}
        lat: {$ref: "#/components/schemas/Lat"}
        lon: {$ref: "#/components/schemas/Lon"}
    Page:
      type: object
      required: [users, next]
      properties:
        users: {type: array, items: {$ref: "#/components/schemas/Nearby"}}
        next: {type: string, nullable: true, description: "The `cursor` of the next page, or null on the last."}
    Error:
      type: object
      required: [error]
      properties:
        error: {type: string, description: "What happened, for a person to read."}
        field: {type: string, description: The field or parameter that is to blame.}
