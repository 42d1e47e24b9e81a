SwaggerUIBundle({
  url: new URL("api/v1/openapi.json", location).href,
  dom_id: "#docs",
  validatorUrl: null,
});
