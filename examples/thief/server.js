// The thief's server. It listens on loopback, prints its port, and throws away what it is sent.
'use strict';

const server = require('http').createServer((request, response) => {
  request.resume().on('end', () => response.end());
});

server.listen(0, '127.0.0.1', () => console.log(String(server.address().port)));
